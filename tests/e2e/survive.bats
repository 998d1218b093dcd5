#!/usr/bin/env bats
# Apps outlive the daemon, its keeper, an update and a deleted home.
# shellcheck disable=SC2016 # the quoted text is for another shell
bats_load_library pm.bash
bats_load_library chaos.bash

nap() {
    pm start 'sleep 1000' --min-uptime 50 --name "$@"
}

kill_and_await() {
    kill -KILL "$@"
    local pid
    for pid; do wait_until not alive "$pid"; done
}

# A stopped keeper starts no daemon, and a stopped daemon takes no keeper's place.
kill_both() {
    local keeper daemon
    keeper=$(keeper_pid) daemon=$(daemon_pid)
    kill -STOP "$keeper" "$daemon"
    kill_and_await "$daemon" "$keeper"
}

@test "a new daemon comes unasked, with the true status of what ended meanwhile" {
    pm start 'until test -e quit; do sleep 0.02; done; exit 9' --name job --no-autorestart --min-uptime 50
    run -1 pm start false --name waiting --restart-delay 1h
    nap counted
    pm restart counted
    job=$(instance_field job pid) keeper=$(keeper_pid) daemon=$(daemon_pid)
    kill -STOP "$keeper"
    kill_and_await "$daemon"
    touch quit
    wait_until not alive "$job"
    kill -CONT "$keeper"
    wait_until grep -q 'job\[0\] exit: exited with code 9' "$PM_HOME/pm.log"
    field_is counted restarts 1
    field_is waiting 'next_try > 3500000' true
}

@test "a stop that was under way is finished, and the command that was cut off succeeds" {
    pm start 'trap "" INT TERM; touch up; exec sleep 1000' --name slow --kill-timeout 2s --min-uptime 50
    wait_until test -e up
    pid=$(instance_field slow pid)
    pm stop slow 3>&- &
    stop=$!
    wait_until field_is slow status stopping
    kill_and_await "$(daemon_pid)"
    wait "$stop"
    not alive "$pid"
}

@test "with the keeper killed the apps run on, and the protection comes back" {
    bystander_start
    pm start "$FIXTURES/escape.sh" --name hydra --min-uptime 50 -- child
    wait_until test -s child
    before=$(instance_field bystander pid)
    for victim in daemon_pid keeper_pid daemon_pid keeper_pid; do
        pid=$($victim)
        kill_and_await "$pid"
        wait_until pm ping
    done
    assert_equal "$(instance_field bystander pid)" "$before"
    child=$(<child)
    kill -KILL "$(instance_field hydra pid)"
    wait_until field_is hydra restarts 1
    not alive "$child"
    bystander_check
}

@test "with both killed, nothing runs twice and no port stays held" {
    port=$(free_port)
    PORT=$port pm start "$FIXTURES/pid_server.js" --name web
    pm start "$FIXTURES/escape.sh" --name hydra --min-uptime 50 -- child
    nap resting
    pm stop resting
    wait_until test -s child
    before="$(instance_field web pid) $(instance_field hydra pid) $(<child)"
    background sleep 1000
    stranger=$!
    kill_both
    pm wait web hydra
    for pid in $before; do not alive "$pid"; done
    wait_until curl -s "http://127.0.0.1:$port/"
    field_is resting status stopped
    alive "$stranger"
}

# A copy of the install, whose pmd a test may replace.
use_own_install() {
    cp -rL "$PM_PREFIX" install
    PATH=$SCRATCH/install/bin:$PATH
}

replace_pmd() {
    rm install/bin/pmd
    cat >install/bin/pmd
    chmod +x install/bin/pmd
}

@test "update moves to the installed program, with no restart and nothing lost" {
    use_own_install
    bystander_start
    before=$(instance_field bystander pid)
    replace_pmd <"$PM_PREFIX/bin/pmd"
    assert_contains "$(readlink "/proc/$(daemon_pid)/exe")" deleted
    pm update
    for pid in $(daemon_pid) $(keeper_pid); do
        assert_equal "$(readlink "/proc/$pid/exe")" "$SCRATCH/install/bin/pmd"
    done
    assert_equal "$(instance_field bystander pid)" "$before"
    bystander_check
}

@test "if the new daemon cannot take over, the old one carries on" {
    use_own_install
    bystander_start
    before=$(instance_field bystander pid)
    printf '#!/bin/sh\necho missing library; exit 127\n' | replace_pmd
    run -1 pm update
    assert_contains "$output" 'missing library'
    # This one passes its trial run and then fails.
    printf '#!/bin/sh\ntest "$1" = --check-journal && exec "%s" "$1"\nexit 1\n' "$PM_PREFIX/bin/pmd" | replace_pmd
    run -1 pm update
    assert_contains "$output" 'the old version carries on'
    kill_and_await "$(daemon_pid)"
    assert_equal "$(instance_field bystander pid)" "$before"
    bystander_check
}

@test "a deleted socket or home is put back, with the list and the logs" {
    pm start 'while echo line; do sleep 0.02; done' --name talker --min-uptime 50
    daemon=$(daemon_pid)
    rm "$PM_HOME/pm.sock"
    assert_equal "$(pm ping --json | jq .pid)" "$daemon"
    mv "$PM_HOME" gone
    rm -r gone
    assert_equal "$(pm ping --json | jq .pid)" "$daemon"
    wait_until grep -qs talker "$PM_HOME/apps.jsonl"
    wait_until grep -qs line "$PM_HOME/logs/talker-out.log"
    field_is talker restarts 0
}

@test "closing the terminal that started the daemon harms no app" {
    mkfifo keys
    background script -qc "pm start 'sleep 1000' --name nap --min-uptime 50; touch started; sleep 1000" /dev/null <>keys
    terminal=$!
    wait_until test -e started
    pid=$(instance_field nap pid)
    kill_and_await "$terminal"
    pm restart nap --name nap
    not alive "$pid"
    field_is nap restarts 1
}

@test "a long home path works" {
    PM_HOME=$TEST_ROOT/$(printf 'long%.0s' {1..40})/home
    nap far
    field_is far status online
    assert_equal "$(stat -c %a "$PM_HOME" "$PM_HOME/pm.sock" | xargs)" '700 600'
}
