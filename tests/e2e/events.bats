#!/usr/bin/env bats

bats_load_library pm.bash
bats_load_library history.bash

setup() {
    pm_setup
    # Without the trap, bash ignores a SIGINT that its current child has not died of.
    echo "trap 'exit 130' INT; until [ -e quit ]; do sleep 0.05; done; code=\$(cat quit); rm quit; exit \$code" >app.sh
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
    grep -q 'stopped by pm stop' "$PM_HOME/events/a.v1.jsonl"
    pm restart a --name b
    history_has b 'stopped by pm stop'
    start_apps <<<'{"name": "a", "script": "app.sh"}'
    not history_has a 'stopped by pm stop'
}

@test "an exit tells its status, and whether pm asked for it" {
    echo '[ -e ran ] && exec sleep 600; touch ran; . ./app.sh' >once.sh
    start_apps <<<'{"name": "a", "script": "once.sh"}'
    pid=$(instance_field a pid)
    quit_with 7
    wait_until replaced a "$pid"
    pm stop a
    rpc describe '{"targets":["a"]}' | jq '.result[0].events' >events
    assert_equal "$(jq -c '.[] | select(.event == "exit") | [.exit_code, .exit_signal, .requested, .restarts, .reason]' events | paste -s)" \
        '[7,null,false,0,"exited with code 7"]'$'\t''[null,"SIGINT",true,1,"stopped by pm stop"]'
    jq -e 'map(select(.event == "online") | .ready_after >= 100) == [true, true]' events
}

@test "pm events misses nothing that happens while it is cut off by an update and a crash" {
    start_apps <<<'[{"name": "a", "script": "sleep 600", "namespace": "n"}, {"name": "b", "script": "sleep 600"}]'
    background pm events n --json >seen 2>notices
    follower=$!
    wait_until test -s notices
    kill -STOP "$follower"
    pm update
    pm restart a b
    crash_daemon
    pm delete a
    kill -CONT "$follower"
    wait_until grep -q '"delete"' seen
    assert_equal "$(jq -r '"\(.name) \(.event)"' seen | paste -sd,)" \
        'a stop,a exit,a start,a online,a stop,a exit,a delete'
    jq -se 'map(.seq) | . == unique' seen
    assert_contains "$(<notices)" 'no event was missed'
}

@test "subscribe replays from a number, and says when it cannot" {
    start_apps <<<'{"name": "a", "script": "sleep 600"}'
    crash_daemon
    pm stop a
    # first_lines COUNT PARAMS
    first_lines() {
        local file
        file=$(mktemp -p .)
        background rpc subscribe "$2" >"$file"
        wait_until has_at_least "$file" "$1"
        head -n "$1" "$file" | jq -c '.result // [.params.seq, .params.event]' | paste -sd' ' >lines
    }
    first_lines 1 '{}'
    assert_equal "$(<lines)" true
    first_lines 1 '{"after":"now"}'
    assert_equal "$(<lines)" '{"seq":4,"lost":false}'
    first_lines 4 '{"after":1}'
    assert_equal "$(<lines)" '{"seq":1,"lost":false} [2,"online"] [3,"stop"] [4,"exit"]'
    first_lines 2 '{"after":5}'
    assert_equal "$(<lines)" '{"seq":0,"lost":true} [1,"start"]'
}

@test "a subscriber follows apps that come later, and keeps its place while others are busy" {
    start_apps <<<'{"name": "busy", "script": "sleep 600", "instances": 60}'
    background rpc subscribe '{"targets":["later"],"ignore_missing":true,"after":0}' >seen
    wait_until grep -q '"position","params":{"seq":100}' seen
    start_apps <<<'{"name": "a", "script": "sleep 600", "namespace": "later"}'
    wait_until grep -q '"online"' seen
    assert_equal "$(jq -r '.params.name // empty' seen | sort -u)" a
}
