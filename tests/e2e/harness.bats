#!/usr/bin/env bats
# The other tests are only as good as the harness's eye for a failure.

bats_load_library pm.bash

@test "the suite does not run as root" {
    ((EUID != 0))
}

@test "the load client names who answered, and counts what was lost" {
    port=$(free_port)
    background env PORT="$port" node "$FIXTURES/pid_server.js"
    server=$!
    wait_until port_open "$port"

    report=$(load_run "http://127.0.0.1:$port/" --requests 20 --clients 2)
    assert_equal "$(jq -c '[.pids, .connections]' <<<"$report")" "[{\"$server\":20},2]"
    report=$(load_run "http://127.0.0.1:$port/" --requests 20 --new-connections)
    assert_equal "$(jq .connections <<<"$report")" 20

    kill "$server"
    wait_until not port_open "$port"
    load_start "http://127.0.0.1:$port/"
    not load_stop
    assert_contains "$LOAD_REPORT" ECONNREFUSED
}

@test "a process is found by its environment or by its working folder" {
    (cd / && setsid -f sleep 60 3>&-)
    env -i setsid -f sleep 60 3>&-
    cd /
    pids=$(test_processes)
    assert_equal "$(wc -l <<<"$pids")" 2
    wait_until kill_test_processes
}

@test "teardown fails on a sanitizer report" {
    echo "a report" >"$TEST_ROOT/reports/asan.1"
    cd /
    run -1 pm_teardown
    assert_contains "$output" "a report"
    rm "$TEST_ROOT/reports/asan.1"
}

@test "a leak check that was cut short is no report" {
    touch "$TEST_ROOT/reports/asan.1"
    echo "==2==Unable to get registers from thread 1." >"$TEST_ROOT/reports/asan.2"
    cd /
    run -0 pm_teardown
}

@test "the updating pm replaces the daemon after a start, and after nothing else" {
    pm ping
    daemon=$(daemon_pid)
    PATH=$PM_SOURCE/tests/harness/updating:$PATH
    pm list
    run -1 pm start missing.js
    assert_equal "$(daemon_pid)" "$daemon"
    pm start 'sleep 1000' --min-uptime 50
    not alive "$daemon"
}
