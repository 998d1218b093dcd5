# Linux 5.4 has no close_range or openat2. Only a root daemon uses the latter.

bats_load_library pm.bash
bats_load_library history.bash

setup() {
    require_root
    pm_setup
    as_old_kernel pm ping
    grep -q '^Seccomp:.2' "/proc/$(daemon_pid)/status"
}

@test "with the system calls of Linux 5.4, a cluster outlasts a reload, a crash and an update" {
    port=$(free_port)
    PORT=$port pm start "$FIXTURES/numbered_server.js" --name web -i 2 --min-uptime 100
    load_start "http://127.0.0.1:$port/" --new-connections
    pm reload web
    crash_daemon
    pm update
    load_stop
    field_is web status online
    wait_until has_at_least "$(instance_field web out_log | head -n 1)" 10
}

@test "with them, an app gets only its own descriptors" {
    pm start 'sleep 1000' --name first --min-uptime 50
    pm start 'sleep 1000' --name second --min-uptime 50
    assert_equal "$(cd "/proc/$(instance_field second pid)/fd" && echo *)" '0 1 2'
}
