#!/usr/bin/env bats

bats_load_library pm.bash
bats_load_library history.bash

setup() {
    pm_setup
    command -v tmux >/dev/null || skip "needs tmux"
}

teardown() {
    [[ -n ${BATS_TEST_COMPLETED:-} ]] || screen || true
    terminal kill-server 2>/dev/null || true
    pm_teardown
}

terminal() {
    tmux -u -f /dev/null -S "$TEST_ROOT/tmux" "$@" 3>&- 4>&-
}

# open_monit [VARIABLE=VALUE...]
open_monit() {
    LC_ALL=C.UTF-8 SHELL=/bin/sh terminal new-session -d -x 80 -y 24 \
        "env $* pm monit; echo ended with \$?; read line" \; set status off
    wait_until shows 'q quit'
}

screen() {
    terminal capture-pane -p
}

shows() {
    screen | grep -Eq -- "$1"
}

press() {
    terminal send-keys "$@"
}

@test "the table, the graphs and the selected app's live log" {
    start_apps <<JSON
[{"name": "web", "script": "$FIXTURES/pid_server.js", "port": $(free_port)},
 {"name": "talker", "script": "echo old line; exec cat"}]
JSON
    open_monit
    wait_until shows '2 of 2 online'
    wait_until shows '^> +0 +web .* online'
    wait_until shows 'cpu [0-9.]+% .*memory [0-9.]+M .*loop lag [0-9]+ms'
    shows █
    press Down
    wait_until shows '1 \| old line'
    pm send talker $'\e[2J\e[H\e]2;title\a\e[31mred\e[0m \e[?1049l日本語 \x01end'
    wait_until shows '1 \| red 日本語 \\x01end$'
    shows '2 of 2 online'
    terminal capture-pane -pe | grep -Eq $'\e\\[31m(\e\\[49m)?red'
    [[ $(terminal display -p '#{pane_title}') != title ]]
    press q
    wait_until shows 'ended with 0'
}

@test "actions ask first, and failures are shown" {
    start_apps <<<'{"name": "a", "script": "test ! -e broken && exec sleep 600", "instances": 2}'
    open_monit
    wait_until shows '2 of 2 online'
    press s
    wait_until shows 'stop a\? +y all 2 instances +i only id 0'
    press n j r i
    wait_until shows 'restarted id 1'
    assert_equal "$(instance_field a restarts | xargs)" '0 1'
    press l y
    wait_until shows 'reloaded a'
    press s y
    wait_until shows '0 of 2 online'
    touch broken
    press r y
    wait_until shows 'cannot restart a: .*code 1'
}

@test "1,000 instances, a filter, and any size of window" {
    start_apps <<'JSON'
[{"name": "many", "script": "sleep 600", "instances": 999, "autostart": false},
 {"name": "last", "script": "sleep 600"}]
JSON
    open_monit
    wait_until shows '1 of 1000 online'
    press End
    wait_until shows '^> *999 +last'
    shows 'row 1000 of 1000'
    press Home / LA Enter
    wait_until shows 'filter LA'
    not shows many
    press Escape
    wait_until shows many
    for size in 1x1 3x5 20x8 200x60; do
        terminal resize-window -x "${size%x*}" -y "${size#*x}"
        press k
    done
    wait_until shows '─{180}'
    [[ $(screen | sed -n 60p) == *'q quit' ]]
}

@test "it outlasts the daemon, and needs no UTF-8" {
    start_apps <<<'{"name": "a", "script": "sleep 600"}'
    open_monit LC_ALL=C
    wait_until shows '#'
    pid=$(daemon_pid)
    kill -STOP "$pid"
    run wait_until shows 'does not answer'
    kill -KILL "$pid"
    ((status == 0))
    wait_until shows '1 of 1 online'
    pm kill
    wait_until shows 'no daemon'
    start_apps <<<'{"name": "b", "script": "echo hello; sleep 600"}'
    wait_until shows '0 \| hello'
}

@test "without a terminal it says so, or prints JSON" {
    start_apps <<<'{"name": "a", "script": "sleep 600"}'
    run -1 pm monit
    assert_contains "$output" 'needs a terminal'
    assert_equal "$(pm monit --json | head -1 | jq -r '.[0].name')" a
}
