#!/usr/bin/env bats
bats_load_library pm.bash

@test "after save and a failing update in one batch, the next client is served" {
    pm start 'sleep 1000' --name nap --min-uptime 50
    daemon=$(daemon_pid) app=$(instance_field nap pid)
    node "$PM_SOURCE/tests/harness/failing_updates.js" 300
    assert_equal "$(daemon_pid)" "$daemon"
    field_is nap pid "$app"
    pm kill
    pm resurrect
    field_is nap status online
}
