#!/usr/bin/env bats
# make slow-soak. In a sanitized build, the teardown also fails on a leak.
bats_load_library pm.bash

@test "100,000 restarts and a million requests leave memory and descriptors flat" {
    pm ping
    daemon=$(daemon_pid)
    report=$(node "$PM_SOURCE/tests/harness/soak.js" 100000 1000000)
    echo "# $report" >&3
    assert_equal "$(daemon_pid)" "$daemon"
    jq -e '.restarts >= 100000 and .last.descriptors <= .first.descriptors' <<<"$report"
    sanitized || jq -e '.last.kib <= .first.kib + 256' <<<"$report"
}
