# shellcheck shell=bash
# A folder on a filesystem that can be made to hang. For root, with FUSE.

# Mounts $HANGING, in a mount namespace that the test then enters through `in_namespace`.
# Two layers, so that the upper has taken each request when the lower stops: the kernel then
# lets not even SIGKILL end the process that waits.
hanging_mount() {
    if [[ ! -c /dev/fuse ]] || ! unshare --mount true; then skip "needs FUSE and mount namespaces"; fi
    # The leak check stops every thread first, and would wait for one that hangs.
    ASAN_OPTIONS+=:detect_leaks=0
    export HANGING=$TEST_ROOT/hanging
    BACKING=$TEST_ROOT/backing
    mkdir "$BACKING" "$TEST_ROOT/lower" "$HANGING"
    background unshare --mount sleep infinity
    NAMESPACE_PID=$!
    wait_until grep -qx sleep "/proc/$NAMESPACE_PID/comm"
    mount_layer "$BACKING" "$TEST_ROOT/lower"
    LOWER_PID=$!
    mount_layer "$TEST_ROOT/lower" "$HANGING"
}

mount_layer() {
    background nsenter --mount -t "$NAMESPACE_PID" \
        bindfs -f -o attr_timeout=0,entry_timeout=0,negative_timeout=0 "$1" "$2"
    wait_until grep -qF " $2 " "/proc/$NAMESPACE_PID/mounts"
}

# Start the daemon this way. Outside of the namespace, its files are in $BACKING.
in_namespace() {
    nsenter --mount -t "$NAMESPACE_PID" --wd="$PWD" "$@"
}

hang() {
    kill -STOP "$LOWER_PID"
}

# Teardown must call this before pm_teardown.
unhang() {
    [[ -z ${LOWER_PID:-} ]] || kill -CONT "$LOWER_PID"
}
