#!/usr/bin/env bats
# `pm update` from the last release restarts no app, and what it inherits can be managed.
# shellcheck disable=SC2016 # the quoted text is for jq or another shell
bats_load_library pm.bash
bats_load_library history.bash
bats_load_library upgrade.bash

start_servers() {
    start_server cluster numbered_server.js '{port: $port}'
    start_server relayed numbered_server.py '{listen: $port}'
    start_server activated numbered_server.py '{listen: $port, socket_activation: true}'
}

@test "servers lose no process, request or log line, also in a crash that follows" {
    start_servers
    before=$(instances) relay=$(pgrep -x pm-relay -P "$(daemon_pid)")
    upgrade
    for name in cluster relayed activated; do assert_logs_whole "$name"; done
    assert_equal "$(instances)" "$before"
    crash_daemon
    for name in cluster relayed activated; do assert_logs_grow "$name"; done
    assert_equal "$(instances)" "$before"
    alive "$relay"
    load_stop
    pids=$(rpc list | jq '.result[].pid')
    pm stop all
    for pid in $pids "$relay"; do not alive "$pid"; done
}

@test "inherited servers scale and reload without losing a request" {
    start_servers
    pids=$(rpc list | jq '.result[].pid')
    upgrade
    for name in cluster relayed activated; do
        first=$(instance_field "$name" pid | head -1)
        pm scale "$name" 1
        pm scale "$name" 2
        assert_equal "$(instance_field "$name" pid | head -1)" "$first"
    done
    pm reload all
    load_stop
    for pid in $pids; do not alive "$pid"; done
    assert_equal "$(rpc list | jq -c '[.result[].status] | [length, unique[]]')" '[6,"online"]'
}

@test "inherited servers restart, and come back when they are killed" {
    start_servers
    upgrade
    load_stop
    for name in cluster relayed activated; do
        mapfile -t pids < <(instance_field "$name" pid)
        kill -KILL "${pids[0]}"
        wait_until replaced "$name" "${pids[0]}"
        pm restart "$name"
        replaced "$name" "${pids[1]}"
        assert_logs_grow "$name"
        wait_until curl -sf "http://127.0.0.1:${SERVER_PORTS[$name]}/"
    done
}

@test "schedules, watches, a stop, a backoff and a spared child carry on" {
    mkdir watched
    mkfifo words
    start_apps <<'JSON'
[{"name": "watched", "script": "sleep 1000", "cwd": "watched", "watch": true},
 {"name": "stopped", "script": "sleep 1000"},
 {"name": "yearly", "script": "echo >>yearly", "schedule": "0 0 29 2 *"},
 {"name": "parent", "script": "cat <>words & echo $! >child; exec sleep 1000", "treekill": false,
  "out_file": "spared"}]
JSON
    run -1 pm start false --name failing --restart-delay 1h
    wait_until test -s child
    pm stop stopped parent
    before=$(instances)
    start_apps <<<'{"name": "job", "script": "echo >>runs", "schedule": "* * * * * *"}'
    upgrade

    : >runs
    wait_until has_at_least runs 2
    pm delete job
    assert_equal "$(instances)" "$before"
    field_is failing 'next_try > 3400000' true
    field_is yearly 'next_try > 0' true
    echo upgraded >words
    wait_until grep -qx upgraded spared
    pid=$(instance_field watched pid)
    echo >watched/file
    wait_until replaced watched "$pid"
    pm start stopped
    field_is stopped status online
    kill "$(<child)"
}
