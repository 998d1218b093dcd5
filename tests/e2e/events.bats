#!/usr/bin/env bats

bats_load_library pm.bash
bats_load_library history.bash

setup() {
    pm_setup
    echo "until [ -e quit ]; do sleep 0.05; done; code=\$(cat quit); rm quit; exit \$code" >app.sh
}

quit_with() {
    echo "$1" >quit.new && mv quit.new quit
}

@test "pm wait returns when the status is reached, and fails on a timeout or an unknown app" {
    start_apps <<<'{"name": "job", "script": "app.sh", "autorestart": false}'
    pm wait job
    run -1 pm wait job --status stopped --timeout 100ms
    assert_contains "$output" 'timed out'
    run -1 pm wait nobody
    run pm wait job --status sleepy
    ((status != 0))
    background pm wait job --status stopped
    waiter=$!
    crash_daemon
    alive "$waiter"
    quit_with 0
    wait "$waiter"
}

@test "pm wait fails when its app is deleted" {
    start_apps <<<'{"name": "a", "script": "app.sh"}'
    background pm wait a --status errored --timeout 60s 2>complaint
    waiter=$!
    pm ping
    pm delete a
    wait_until not alive "$waiter"
    not wait "$waiter"
    assert_contains "$(<complaint)" a
}

@test "pm events follows one app, through a daemon crash" {
    start_apps <<<'[{"name": "a", "script": "app.sh"}, {"name": "b", "script": "sleep 600"}]'
    background pm events a --json >seen 2>notices
    wait_until test -s notices
    pm restart b
    quit_with 7
    wait_until grep -q '"online"' seen
    assert_equal "$(jq -r '"\(.name) \(.event) \(.exit_code)"' seen | paste -sd,)" \
        'a exit 7,a start null,a online null'
    crash_daemon
    wait_until has_at_least notices 2
    pm delete a
    wait_until grep -q '"delete"' seen
}

@test "describe tells why an app restarted, also after the daemon has" {
    start_apps <<<'{"name": "a", "script": "app.sh"}'
    pid=$(instance_field a pid)
    quit_with 7
    wait_until replaced a "$pid"
    pid=$(instance_field a pid)
    kill -KILL "$pid"
    wait_until replaced a "$pid"
    pm restart a
    before=$(history_of a)
    crash_daemon
    assert_equal "$(history_of a)" "$before"
    run -0 pm describe a
    assert_contains "$output" 'code 7'
    assert_contains "$output" SIGKILL
    history_has a '^(stop|exit): .*restart'
}

@test "the history is on disk when a command returns, and follows a new name" {
    start_apps <<<'{"name": "a", "script": "app.sh"}'
    pm stop a
    grep -q 'stopped by pm stop' "$PM_HOME"/events/a.*
    pm restart a --name b
    history_has b 'stopped by pm stop'
    start_apps <<<'{"name": "a", "script": "app.sh"}'
    not history_has a 'stopped by pm stop'
}
