# Logs on a filesystem that hangs.

bats_load_library pm.bash
bats_load_library hang.bash
bats_load_library logs.bash

setup() {
    require_root
    pm_setup
    hanging_mount
    in_namespace pm ping
}

teardown() {
    unhang
    pm_teardown
}

# Starts the app `stuck`, and hangs its log with a write under way.
start_stuck() {
    start_sh stuck "$ECHO_APP" -o "$HANGING/out"
    say 'before\n'
    wait_until file_is "$BACKING/out" 'before\n'
    hang
    say 'during\n'
}

@test "a log that hangs holds up nothing else, is dropped and counted, and resumes" {
    start_stuck
    start_sh other 'numbered_lines write 20000 9' -o other
    wait_until ends_with_number 20000 other
    pm list >/dev/null
    pm flush -s other

    run -1 pm reloadLogs
    assert_contains "$output" "cannot reopen the logs in $HANGING: its filesystem does not answer"
    run -1 pm flush stuck
    assert_contains "$output" "cannot empty $HANGING/out: its filesystem does not answer"
    head -c 3000000 /dev/zero >said
    wait_until field_is stuck dropped_log_bytes 3000007

    unhang
    wait_until pm reloadLogs
    say 'after\n'
    wait_until file_is "$BACKING/out" 'before\nafter\n'
    wait_until grep -q 'written again; 3000007 bytes' "$PM_HOME/pm.log"
    assert_equal "$(grep -c 'cannot write' "$PM_HOME/pm.log")" 1
}

@test "an app whose log hangs can be deleted, and a short hang loses nothing" {
    start_stuck
    pm delete -s stuck
    unhang
    wait_until file_is "$BACKING/out" 'before\nduring\n'
}

@test "the daemon's own log can hang" {
    start_sh app ''
    ln -sf "$HANGING/own" "$PM_HOME/pm.log"
    pm reloadLogs
    wait_until test -e "$BACKING/own"
    hang
    pm stop -s app
    pm delete -s app
    unhang
    wait_until grep -q 'app delete' "$BACKING/own"
}

@test "an update does not wait for a log that hangs" {
    start_stuck
    pid=$(instance_field stuck pid)
    pm update -s
    field_is stuck pid "$pid"
    unhang
    wait_until grep -q during "$BACKING/out"
}

@test "pm can be ended while a log hangs" {
    start_stuck
    pm kill -s
    pm ping
}
