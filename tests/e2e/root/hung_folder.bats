#!/usr/bin/env bats
# One app's folder, logs and pid file are on a filesystem that hangs.
bats_load_library pm.bash
bats_load_library hang.bash
bats_load_library history.bash

setup() {
    require_root
    pm_setup
    hanging_mount
    in_namespace pm ping
    cp /bin/sleep "$BACKING/nap"
    printf '%s\n' '[app:stuck]' "cwd = $HANGING" 'script = ./nap' 'args = 1000' 'min_uptime = 50' \
        'out_file = out.log' 'pid_file = nap.pid' 'listen_timeout = 1000' 'kill_timeout = 100' >pm.ini
    in_namespace pm start pm.ini
    port=$(free_port)
    PORT=$port pm start "$FIXTURES/pid_server.js" --name web -i 2 --min-uptime 100
}

teardown() {
    unhang
    pm_teardown
}

thread_hangs() {
    grep -qsE 'request_wait_answer|fuse' "/proc/$1"/task/*/wchan
}

@test "other apps' requests and commands do not notice, and the app recovers" {
    load_start "http://127.0.0.1:$port/" --new-connections
    hang
    background pm restart stuck 2>refusal
    restart=$!
    # Its replacement gets as far as entering the folder.
    kill -KILL "$(instance_field stuck pid)"
    wait_until field_is stuck 'reason | tostring | contains("could not be executed")' true
    export PM_TIMEOUT=2
    pm list
    pm describe stuck
    pm reload web
    pm start 'sleep 1000' --name other --min-uptime 50
    pm delete other
    alive "$restart"
    not wait "$restart"
    assert_contains "$(<refusal)" 'did not answer within 10 s'
    load_stop
    unhang
    wait_until field_is stuck status online
    wait_until grep -qsx "$(instance_field stuck pid)" "$BACKING/nap-0.pid"
}

@test "the daemon can be replaced and ended meanwhile" {
    before=$(instance_field web pid)
    hang
    # This leaves a thread of each daemon in the filesystem.
    hang_a_thread() {
        background pm restart stuck 2>/dev/null
        wait_until thread_hangs "$(daemon_pid)"
    }
    hang_a_thread
    pm update
    hang_a_thread
    pm start 'sleep 1000' --name clock --min-uptime 300
    crash_daemon
    assert_equal "$(instance_field web pid)" "$before"
    kill -KILL "${before%%$'\n'*}"
    wait_until field_is web 'restarts > 0 or .index > 0' true
    wait_until field_is web status online
    curl -sf "http://127.0.0.1:$port/"
    hang_a_thread
    keeper=$(keeper_pid)
    pm kill
    wait_until not alive "$keeper"
    not port_open "$port"
    pm ping
}

@test "commands that read an app's files leave the hung ones out" {
    hang
    in_namespace timeout 10 pm jlist
    in_namespace timeout 10 pm describe stuck
    run -0 in_namespace timeout 10 pm logs --nostream
    assert_contains "$output" 'stuck is left out'
    run -1 in_namespace timeout 10 pm doctor
    assert_contains "$output" 'is its filesystem hung?'
}
