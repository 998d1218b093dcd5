#!/usr/bin/env bats

bats_load_library pm.bash
bats_load_library history.bash

@test "cron_restart restarts an app and reruns a finished job, also after a daemon crash" {
    start_apps <<'JSON'
[{"name": "server", "script": "sleep 600", "cron_restart": "* * * * * *"},
 {"name": "job", "script": "echo >>runs", "cron_restart": "* * * * * *", "autorestart": false}]
JSON
    wait_until history_has server cron
    crash_daemon
    runs=$(wc -l <runs)
    wait_until has_at_least runs $((runs + 1))
}

@test "a scheduled job waits for its time" {
    start_apps <<<'{"name": "job", "script": "echo >>runs", "schedule": "0 0 29 2 *"}'
    field_is job pid null
    (($(instance_field job next_try) > 0))
    test ! -e runs
}

@test "a scheduled job never overlaps itself, and stays off once stopped" {
    start_apps <<'JSON'
[{"name": "slow", "script": "echo begin >>slow; sleep 1.2; echo end >>slow", "schedule": "* * * * * *"},
 {"name": "failing", "script": "date +%s >>failing; exit 1", "schedule": "* * * * * *"},
 {"name": "clock", "script": "echo >>ticks", "schedule": "* * * * * *"}]
JSON
    wait_until has_at_least slow 3
    assert_equal "$(head -3 slow | xargs)" 'begin end begin'
    pm stop slow failing
    has_at_least failing 2
    assert_equal "$(uniq -d failing)" ''
    before=$(cat slow failing)
    crash_daemon
    wait_until has_at_least ticks $(($(wc -l <ticks) + 2))
    assert_equal "$(cat slow failing)" "$before"
}

@test "a time that comes between two daemons is run once" {
    due=$(($(date +%s) + 3))
    start_apps <<<"{\"name\": \"job\", \"script\": \"echo >>runs\",
                    \"schedule\": \"$(date -d "@$due" '+%-S %-M %-H') * * *\"}"
    pid=$(daemon_pid)
    kill -STOP "$pid"
    has_passed() { (($(date +%s) > due)); }
    wait_until has_passed
    kill -KILL "$pid"
    wait_until test -s runs
    wait_until field_is job status stopped
    pm update
    field_is job 'next_try > 3600000' true
    assert_equal "$(wc -l <runs)" 1
}
