#!/usr/bin/env bats
# Finding an app's processes, and their exits, when the usual ways are shut.
bats_load_library pm.bash

start_escaper() {
    pm start "$FIXTURES/escape.sh" --name app --min-uptime 50 -- child
    wait_until test -s child
}

@test "with the keeper stopped, inherited apps are restarted and their zombies not waited for" {
    start_escaper
    child=$(<child)
    pm update
    keeper=$(keeper_pid)
    kill -STOP "$keeper"
    run timeout 20 pm restart app
    kill -CONT "$keeper"
    assert_equal "$status" 0
    [[ $output != *SIGKILL* ]]
    not alive "$child"
    field_is app exit_signal SIGINT
    field_is app restarts 1
}

@test "a finite hard limit on locks, and on resident memory too, loses no child" {
    for limits in --locks=1000 '--locks=1000 --rss=1000000000'; do
        rm -f child
        # shellcheck disable=SC2086 # one or two flags
        prlimit $limits pmd --detach
        start_escaper
        pm stop app
        not alive "$(<child)"
        pm kill
    done
}

@test "after an update, many apps stop with their orphans and with no SIGKILL" {
    printf '#!/bin/sh\nsetsid -f sleep 1000\necho >>started\nexec sleep 1000\n' >app.sh
    pm start app.sh -i 200 --no-wait -s
    all_started() { [[ -e started && $(wc -l <started) == 200 ]]; }
    wait_until all_started
    pm update
    run -0 pm stop app
    [[ $output != *SIGKILL* ]]
    not pgrep -x -P "$(keeper_pid)" sleep
}
