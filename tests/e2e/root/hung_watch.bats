#!/usr/bin/env bats
# A watched folder, or the socket of a health check, on a filesystem that hangs.

bats_load_library pm.bash
bats_load_library hang.bash
bats_load_library history.bash

setup() {
    require_root
    pm_setup
    hanging_mount
    in_namespace pmd --detach
}

teardown() {
    unhang
    pm_teardown
}

# start_watching NAME FOLDER
start_watching() {
    start_apps <<<"{\"name\": \"$1\", \"script\": \"sleep 600\", \"watch\": [\"$2\"]}"
}

@test "a watched folder that hangs holds up no command and no other watch" {
    mkdir sound
    start_watching early "$HANGING"
    start_watching other sound
    hang
    start_watching late "$HANGING"
    start_watching deleted "$HANGING"
    pm delete deleted
    pid=$(instance_field other pid)
    mkdir sound/new && echo >sound/new/file
    wait_until replaced other "$pid"

    unhang
    pid=$(instance_field late pid)
    in_namespace touch "$HANGING/file"
    wait_until replaced late "$pid"
    wait_until field_is early restarts 1
}

@test "a check of a socket that hangs times out, and holds up nothing" {
    start_apps <<JSON
{"name": "web", "script": "$FIXTURES/health_server.js", "env": {"PORT": "$HANGING/web.sock"},
 "health_check": {"url": "/health", "interval": 50, "timeout": 500, "retries": 1000}}
JSON
    hang
    wait_until field_is web health unhealthy
    unhang
    wait_until field_is web health healthy
}
