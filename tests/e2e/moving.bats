#!/usr/bin/env bats
# Kept-alive connections move between the instances of a cluster.
bats_load_library pm.bash
bats_load_library history.bash

setup() {
    pm_setup
    PORT=$(free_port) PORT2=$(free_port)
    export PORT PORT2
}

start_app() {
    pm start "$FIXTURES/moving_server.js" --name app -i 2 --min-uptime 100 "$@"
    wait_until field_is app 'ports | length' 2
}

moving() {
    timeout 40 node "$PM_SOURCE/tests/harness/moving.js" "$@"
}

@test "requests leave a blocked instance, on either port, and after a takeover" {
    start_app
    moving moves "$PORT"
    crash_daemon
    pm update
    moving moves "$PORT2"
    field_is app restarts 0
}

@test "a connection stays when a request has begun on it, or it is authenticated" {
    start_app
    moving stays "$PORT" '' half-sent
    moving stays "$PORT" 'Authorization: Negotiate abc'
}

@test "a connection stays under balance = connection" {
    start_app --balance connection
    moving stays "$PORT"
}

@test "connections outlast a reload, a restart and scaling, and are spread evenly" {
    start_app
    moving outlasts "$PORT" 640 2 reload app
    moving outlasts "$PORT2" 64 4 scale app 4
    moving outlasts "$PORT" 64 1 scale app 1
    moving outlasts "$PORT" 400 1 restart app
}

@test "connections outlast the drain of an instance that was blocked through a takeover" {
    start_app
    pm scale app 1
    moving outlastsTakeover "$PORT"
}

@test "the agent does not wake an idle instance" {
    start_app
    exec 5<>"/dev/tcp/127.0.0.1/$PORT"
    printf 'GET / HTTP/1.1\r\nHost: x\r\n\r\n' >&5
    read -r <&5
    switches() {
        local pid
        for pid in $pids; do
            grep -h ctxt_switches "$(grep -lx pm-watchdog "/proc/$pid"/task/*/comm | sed 's/comm$/status/')"
        done
    }
    # The watchdog would tick hundreds of times while this waits in vain for the next line.
    rests() {
        local before
        before=$(switches)
        ! read -r -t 0.3 -d '~' <&5 && [[ -n $before && $(switches) == "$before" ]]
    }
    pids=$(instance_field app pid)
    wait_until rests
}

@test "a health check is answered by the instance that it is meant for" {
    jq -n --arg script "$FIXTURES/moving_server.js" '{name: "app", $script, instances: 2,
        health_check: {url: "/", interval: 100, timeout: 300, retries: 3}}' | start_apps
    background curl -s "http://127.0.0.1:$PORT/block"
    wait_until compgen -G 'blocked.*'
    wait_until grep -q unhealthy "$PM_HOME/pm.log"
    touch unblock
}

@test "where the native part cannot load, the app runs and describe says so" {
    start_app --node-args=--no-addons
    curl -sf "http://127.0.0.1:$PORT/"
    assert_contains "$(pm describe app)" "cannot load the agent's native part"
    pm reload app
}
