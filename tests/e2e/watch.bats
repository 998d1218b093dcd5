#!/usr/bin/env bats

bats_load_library pm.bash
bats_load_library history.bash

setup() {
    pm_setup
    mkdir -p app/src
    echo 'echo started; exec sleep 600' >app/run.sh
}

# start_watched NAME SETTINGS [FLAG...]
start_watched() {
    jq -n "{name: \"$1\", script: \"run.sh\", cwd: \"app\", watch: true} + $2" | start_apps "${@:3}"
}

# change FILE: and wait for the app "a" to restart because of it.
change() {
    local pid
    pid=$(instance_field a pid | head -1)
    echo >>"app/$1"
    wait_until replaced a "$pid"
    history_has a "$1"
}

@test "a change restarts every instance once, also after a daemon crash" {
    start_watched a '{instances: 2}'
    field_is a watching true
    change src/one.js
    wait_until field_is a restarts 1
    crash_daemon
    change src/two.js
    wait_until field_is a restarts 2
}

@test "pm's own files and ignored ones never set it off" {
    ln -s app alias
    export PM_HOME=$SCRATCH/alias/home
    echo 'while :; do seq 1000; sleep 0.05; done' >app/run.sh
    mkdir app/real && ln -s real app/linked
    start_watched a '{ignore_watch: ["*.tmp"], out_file: "linked/out.log", error_file: "new/err.log",
                      pid_file: "a.pid", log_max_size: "8K", log_retain: 2, log_compress: true}'
    start_watched b '{watch: false, out_file: "b.log"}'
    echo >app/src/x.tmp
    pm save
    wait_until compgen -G 'app/real/*.gz'
    pm flush
    pm delete b
    change src/real.js
    change src/again.js
    field_is a restarts 2
}

@test "a stopped app stays stopped, and is watched again once started" {
    start_watched a '{}'
    start_watched b '{}'
    pm stop b
    change src/one.js
    field_is b status stopped
    field_is b watching false || field_is b watching null
    pm start b
    pid=$(instance_field b pid)
    change src/two.js
    wait_until replaced b "$pid"
}

@test "mending the code revives an errored app" {
    echo 'exit 3' >app/run.sh
    run -1 start_watched a '{max_restarts: 1}'
    wait_until field_is a status errored
    echo 'exec sleep 600' >app/run.sh
    wait_until field_is a status online
}

@test "a change during a restart is not lost" {
    echo 'cat version >>../seen; exec sleep 600' >app/run.sh
    echo 1 >app/version
    start_watched a '{min_uptime: 1000}'
    echo 2 >app/version
    wait_until grep -qx 2 seen
    echo 3 >app/version
    wait_until grep -qx 3 seen
}

@test "the inotify limit is reported with its cure" {
    unshare -Ur sh -c 'echo 5 >/proc/sys/user/max_inotify_watches' || skip "needs user namespaces"
    mkdir app/src/{1..9}
    run -0 unshare -Ur sh -c 'echo 5 >/proc/sys/user/max_inotify_watches &&
        cd app && pm start run.sh --name a --watch --no-wait && pm describe a; pm kill'
    assert_contains "$output" fs.inotify.max_user_watches
}

@test "an app that sets off its own watch fails its start, with the cure" {
    mkdir writer
    run -1 pm start 'date >state; exec sleep 1000' --cwd writer --watch --min-uptime 5s
    assert_contains "$output" 'add it to ignore_watch'
}

@test "and its restarts are slowed, with a warning, also by the next daemon" {
    mkdir writer
    pm start 'date +%s%3N >>starts; exec sleep 1000' --name writer --cwd writer --watch --no-wait
    wait_until history_has writer '^warning: .*starts changes after each restart'
    crash_daemon
    wait_until awk 'last && $1 - last >= 1600 { slowed = 1 } { last = $1 } END { exit !slowed }' writer/starts
    not has_at_least writer/starts 8
}

@test "a change right after pm start is not missed, be it a deletion in a large tree" {
    mkdir -p app/src/{1..40}/{1..40} app/src/40/40/deep
    echo >app/src/40/40/deep/x.js
    start_watched a '{}' --no-wait
    rm app/src/40/40/deep/x.js
    wait_until history_has a 'watch: .*deep'
}

@test "a change that waits for watch_delay outlasts an update and a crash" {
    start_watched a '{watch_delay: 1500}'
    echo >app/src/one.js
    pm update
    crash_daemon
    wait_until history_has a 'watch: .*one.js'
    wait_until field_is a status online
    field_is a restarts 1
}

# while_no_daemon_runs COMMAND...: the daemon dies before it can see what the command does.
while_no_daemon_runs() {
    local pid
    pid=$(daemon_pid)
    kill -STOP "$pid"
    "$@"
    kill -KILL "$pid"
    wait_until not alive "$pid"
}

@test "a change or a deletion between two daemons restarts the app" {
    echo >app/src/one.js
    start_watched a '{}'
    pid=$(instance_field a pid)
    while_no_daemon_runs cp app/run.sh app/src/one.js
    wait_until replaced a "$pid"
    pid=$(instance_field a pid)
    while_no_daemon_runs rm app/src/one.js
    wait_until replaced a "$pid"
    field_is a restarts 2
}

@test "a takeover restarts nothing for old changes, logs or ignored files" {
    echo 'while :; do echo line; sleep 0.02; done' >app/run.sh
    mkdir app/real witness && ln -s real app/linked
    start_watched a '{out_file: "linked/out.log"}'
    # Its restart comes later than any needless one would.
    start_watched witness '{script: "sleep 600", cwd: "witness", watch_delay: 600}'
    change src/one.js
    for takeover in 'pm update' crash_daemon; do
        pid=$(instance_field witness pid)
        echo >app/.hidden
        $takeover
        echo >witness/file
        wait_until replaced witness "$pid"
        field_is a restarts 1
    done
}

@test "a change during a reload waits for it, and does not fail it" {
    cat >app/server.js <<'JS'
const fs = require('fs');
if (fs.existsSync('reloading.pid')) fs.renameSync('reloading.pid', 'src/one.js');
require('http').createServer().listen(0, '127.0.0.1');
JS
    start_watched a '{script: "server.js", instances: 1, min_uptime: 1000, watch_delay: 50}'
    touch app/reloading.pid
    pm reload a
    wait_until history_has a src/one.js
}
