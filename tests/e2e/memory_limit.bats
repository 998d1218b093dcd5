bats_load_library pm.bash

MIB=$((1 << 20))

# hold MODE MIB [FLAGS]: starts hold_memory as the app "held".
hold() {
    pm start hold_memory --name held --min-uptime 1 --no-wait "${@:3}" -- "$1" "$2"
    wait_until test -s ready
}

# uses LEAST MOST: in MiB.
uses() {
    field_is held "memory | . >= $1 * $MIB and . <= $2 * $MIB" true
}

restarted_for_memory() {
    field_is "$1" "memory_restarts >= $2" true
}

# All apps are checked together, so the second restart of this one proves a check of the others.
await_limit_check() {
    mkdir witness
    pm start hold_memory --name witness --cwd witness --min-uptime 1 --no-wait \
        --max-memory-restart 5M -- alone 10
    wait_until restarted_for_memory witness 2
}

backing_off() {
    field_is "$1" "memory_restarts >= $2 and .next_memory_restart > 2000" true
}

@test "a single process shows its resident size" {
    sanitized && skip "the sanitizer's own memory moves"
    hold alone 30
    as_in_proc() {
        field_is held memory $(($(cut -d' ' -f24 "/proc/$(<ready)/stat") * $(getconf PAGESIZE)))
    }
    wait_until as_in_proc
    uses 30 35
}

@test "shared pages count once, in list, metrics and the limit, until they are copied" {
    hold fork 40 --max-memory-restart 120M
    uses 40 70
    bytes=$(pm metrics | awk '/^pm_memory_bytes/ { print $2 }')
    ((bytes >= 40 * MIB && bytes <= 70 * MIB))
    pm update
    uses 40 70
    await_limit_check
    field_is held restarts 0

    kill -USR1 -- "-$(<ready)"
    wait_until restarted_for_memory held 1
}

@test "a child that has not yet executed its program does not double the figure" {
    hold vfork 60
    uses 60 90
}

@test "a tree that cannot be inspected counts as its largest process" {
    hold hidden 40 --max-memory-restart 120M
    uses 40 70
    await_limit_check
    field_is held restarts 0
    pm restart held --max-memory-restart 30M --no-wait
    wait_until restarted_for_memory held 1
}

@test "restarts for memory back off, show, and outlive the daemon" {
    hold alone 40 --max-memory-restart 30M
    wait_until backing_off held 2
    field_is held status online
    run -0 pm list
    [[ $output =~ max_memory_restart:\ [2-9]\ restarts ]]
    run -0 pm describe held
    [[ $output =~ max_memory_restart:\ [2-9]\ restarts ]]

    daemon=$(daemon_pid)
    kill -KILL "$daemon"
    wait_until not alive "$daemon"
    wait_until backing_off held 3
    field_is held 'restarts == .memory_restarts' true

    pm restart held --max-memory-restart 300M
    field_is held memory_restarts null
}

@test "reloads for memory back off too" {
    port=$(free_port)
    cat >app.js <<JS
globalThis.kept = Buffer.alloc(8e7, 1);
const server = require('node:http').createServer((_, reply) => reply.end());
server.listen($port, '127.0.0.1', () => process.send('ready'));
JS
    pm start app.js -i 1 --min-uptime 1 --wait-ready
    pm reload app --max-memory-restart 70M
    load_start "http://127.0.0.1:$port/"
    wait_until backing_off app 2
    load_stop
}

@test "an app that keeps growing spends its backoff stopped, and then comes back" {
    hold leak 4 --max-memory-restart 10M
    wait_until field_is held 'status == "waiting restart" and .next_try > 500' true
    assert_contains "$(instance_field held reason)" max_memory_restart
    wait_until field_is held 'pid > 0' true
}

@test "reset forgets the restarts for memory" {
    pm start 'test -e ready && exec sleep 600; exec hold_memory alone 40' --name held \
        --min-uptime 1 --no-wait --max-memory-restart 30M
    wait_until restarted_for_memory held 1
    pm reset held
    field_is held memory_restarts null
}
