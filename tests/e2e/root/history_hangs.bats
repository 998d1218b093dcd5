# The event history on a disk that hangs.

bats_load_library pm.bash
bats_load_library hang.bash
bats_load_library history.bash

setup() {
    require_root
    pm_setup
    hanging_mount
}

teardown() {
    unhang
    pm_teardown
}

@test "apps and commands go on while the history hangs, and it is complete afterwards" {
    in_namespace pm ping
    mkdir "$BACKING/events"
    ln -s "$HANGING/events" "$PM_HOME/events"
    start_apps <<<'{"name": "a", "script": "sleep 600"}'
    history_has a '^online'
    hang
    pid=$(instance_field a pid)
    kill -KILL "$pid"
    wait_until replaced a "$pid"
    pm restart a --name b
    history_has b 'the history cannot be read'
    unhang
    wait_until history_has b SIGKILL
    assert_equal "$(history_of b | cut -d: -f1 | xargs)" 'online exit online stop exit online'
}
