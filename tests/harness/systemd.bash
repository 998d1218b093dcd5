# shellcheck shell=bash
# A real systemd for a test that runs as root: see `sandbox`.

# Makes $CGROUP, a child of this test's own, and runs `COMMAND... $CGROUP` to boot in it.
systemd_start() {
    require_root
    unshare --mount --cgroup --net --pid --fork true || skip "needs namespaces"
    local hierarchy
    hierarchy=$(findmnt -nf -t cgroup2 -o TARGET) || skip "needs cgroup v2"
    CGROUP=$(mktemp -d "$hierarchy$(sed -n 's/^0:://p' /proc/self/cgroup)/pm-test.XXXXXX")
    chmod 755 "$CGROUP"
    background "$@" "$CGROUP"
    SYSTEMD_PID=$(wait_until pgrep -x -P $! systemd)
    wait_until inside systemctl --quiet is-active multi-user.target 2>/dev/null
}

systemd_boot() {
    systemd_start "$PM_SOURCE/tests/harness/sandbox" --boot
}

# Like a power cut: every process in its namespace ends with it.
systemd_halt() {
    [[ -n ${CGROUP:-} ]] || return 0
    [[ -n ${BATS_TEST_COMPLETED:-} ]] || cat "$TEST_ROOT/services.log" || true
    kill -KILL "$SYSTEMD_PID"
    wait_until grep -qx 'populated 0' "$CGROUP/cgroup.events"
    find "$CGROUP" -depth -type d -delete
    CGROUP=
}

# inside COMMAND...: as root, on the booted system. Pids are those of its namespace.
inside() {
    nsenter --target "$SYSTEMD_PID" --all env --chdir="$PWD" "$@" 3>&-
}

# alice COMMAND...
alice() {
    inside setpriv --reuid alice --regid alice --init-groups \
        env HOME="$TEST_ROOT/alice" XDG_RUNTIME_DIR=/run/user/60101 "$@"
}

# unit_property UNIT NAME
unit_property() {
    inside systemctl show --value --property "$2" "$1"
}
