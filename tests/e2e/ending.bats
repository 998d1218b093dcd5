#!/usr/bin/env bats
# pm can always be ended, whatever state its two processes are in.
bats_load_library pm.bash

start_app() {
    pm start 'sleep 1000' --name nap --min-uptime 50
    app=$(instance_field nap pid) keeper=$(keeper_pid) daemon=$(daemon_pid)
}

all_have_ended() {
    local pid
    for pid in "$app" "$keeper" "$daemon"; do wait_until not alive "$pid"; done
}

crash_at_each_start() {
    CRASH_FLAG=$SCRATCH/flag LD_PRELOAD=$PM_TOOLS/crash_at_start.so \
        ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 pm ping
    start_app
    touch flag
    kill -KILL "$daemon"
    wait_until grep -q 'the daemon ended (code 70)' "$PM_HOME/pm.log"
}

@test "kill and update work with the keeper stopped" {
    start_app
    kill -STOP "$keeper"
    pm update
    field_is nap pid "$app"
    assert_equal "$(keeper_pid)" "$keeper"
    daemon=$(daemon_pid)
    kill -STOP "$keeper"
    pm kill
    all_have_ended
}

@test "kill ends a daemon that is stopped, and its keeper too" {
    start_app
    kill -STOP "$keeper" "$daemon"
    PM_TIMEOUT=0.5 run -0 pm kill
    assert_contains "$output" 'ended by signal'
    all_have_ended
}

@test "kill ends a daemon that crashes at each start, and its apps" {
    crash_at_each_start
    PM_TIMEOUT=0.5 pm kill
    all_have_ended
    grep -q 'the keeper ends the apps itself' "$PM_HOME/pm.log"
    pm ping
    field_is nap status stopped
}

@test "so does SIGTERM to the keeper" {
    crash_at_each_start
    kill -TERM "$keeper"
    all_have_ended
}
