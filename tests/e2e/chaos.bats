#!/usr/bin/env bats
bats_load_library pm.bash
bats_load_library chaos.bash

@test "200 kills during start, stop, scale, restart and delete" {
    bystander_start
    chaos commands 200 "${PM_TEST_SEED:-1}"
    jq -e '.kills == 200 and .cut_off > 20' <<<"$output"
    bystander_check
}

@test "kills during reloads lose no request and leave no extra instance" {
    bystander_start
    export CHAOS_TAG=9$$
    port=$(free_port)
    PORT=$port pm start "$FIXTURES/pid_server.js" --name web -i 3 --min-uptime 100 -- "$CHAOS_TAG"
    load_start "http://127.0.0.1:$port/" --clients 2
    load_start "http://127.0.0.1:$port/" --clients 2 --new-connections
    chaos reloads 15 "${PM_TEST_SEED:-1}"
    jq -e '.cut_off > 5' <<<"$output"
    bystander_check
}
