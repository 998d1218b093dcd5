#!/usr/bin/env bats
# What is read before a start, when, and what the program is given.
# shellcheck disable=SC2016 # the quoted text is for another shell
bats_load_library pm.bash
bats_load_library history.bash

variable_of() {
    sed -nz "s/^$2=//p" "/proc/$(instance_field "$1" pid)/environ" | tr -d '\0'
}

@test "a package.json that is a FIFO is refused" {
    mkfifo package.json
    run -1 pm start npm -i 2 -- start
    assert_contains "$output" 'package.json is not a regular file'
}

@test "a Python app can run Node, also with wait_ready" {
    cat >parent.py <<'END'
import subprocess, sys, time
print(subprocess.call(["node", "-e", "1"]), file=open(sys.argv[1], "w"), flush=True)
time.sleep(1000)
END
    pm start parent.py --name plain --no-wait -- plain
    pm start parent.py --name waiting --wait-ready --no-wait -- waiting
    pm start 'cd . && python3 parent.py shell' --name shell --no-wait
    for result in plain waiting shell; do
        wait_until test -s "$result"
        assert_equal "$(<"$result")" 0
    done
}

@test "Node has its channel behind a shell, a script and a wrapper" {
    echo 'process.send("ready"); setInterval(() => {}, 1e6)' >app.js
    printf '#!/bin/sh\nexec node app.js\n# the end\n' >start.sh
    pm start 'cd . && node app.js' --name line --min-uptime 500
    pm start start.sh --name script --min-uptime 500
    pm start 'nice node app.js' --name wrapped --wait-ready
}

@test "env_file is read at each start, and pm env shows what the process was given" {
    echo WORD=one >.env
    pm start 'sleep 1000' --name nap --env-file .env --min-uptime 50
    echo WORD=two >.env
    pm update
    assert_contains "$(pm env nap)" one
    kill -KILL "$(instance_field nap pid)"
    wait_until field_is nap restarts 1
    wait_until field_is nap status online
    assert_equal "$(variable_of nap WORD)" two
}

@test "a program that cannot be executed fails the start, also with no wait" {
    printf '\177ELF\0broken' >broken
    chmod +x broken
    run -1 pm start ./broken --no-wait
    assert_contains "$output" 'cannot execute'
}

@test "a pid file is written and removed even if the daemon dies first" {
    pm start 'sleep 1000' --name nap --min-uptime 50
    file=$(instance_field nap pid_file)
    for _ in 1 2 3; do
        rpc restart '{"targets":["nap"]}' >/dev/null &
        crash_daemon
        wait $!
        wait_until field_is nap status online
        wait_until grep -qsx "$(instance_field nap pid)" "$file"
    done
    echo '[{"jsonrpc":"2.0","id":1,"method":"delete","params":{"targets":["nap"]}},{"jsonrpc":"2.0","id":2,"method":"update"}]' | rpc_raw
    wait_until test ! -e "$file"
}
