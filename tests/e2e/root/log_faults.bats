# A full log disk, and links planted in the way of a root daemon.

bats_load_library pm.bash
bats_load_library history.bash
bats_load_library logs.bash

setup() {
    require_root
    pm_setup
}

# Runs the daemon in a mount namespace with a small disk, which the test reaches as $DISK.
start_with_small_disk() {
    mkdir disk
    unshare --mount sh -c 'mount -t tmpfs -o size=256k tmpfs disk && exec pm ping'
    DISK=/proc/$(daemon_pid)/root$SCRATCH/disk
}

@test "on a full disk the app runs on, the loss is counted and reported once, and logging resumes" {
    start_with_small_disk
    head -c 200k /dev/zero >"$DISK/ballast"
    start_sh app "numbered_lines write 10000 3; $ECHO_APP" -o disk/out
    pid=$(instance_field app pid)
    wait_until field_is app dropped_log_bytes $((1000000 - 56 * 1024))
    start_sh late 'echo unheard' -o disk/late
    wait_until field_is late dropped_log_bytes 8
    rm "$DISK/ballast"
    say 'back\n'
    wait_until grep -qx back "$DISK/out"
    assert_equal "$(grep -c 'cannot write .*/out: No space' "$PM_HOME/pm.log")" 1
    wait_until grep -q 'written again; 942656 bytes' "$PM_HOME/pm.log"
    crash_daemon
    field_is app dropped_log_bytes 942656
    field_is app pid "$pid"
}

make_victim() {
    mkdir -m 700 secret
    echo precious >secret/file
    install -d -o "$PM_TEST_USER" theirs
}

victim_is_untouched() {
    assert_equal "$(ls secret)/$(<secret/file)" file/precious
}

@test "a link planted at a log's path or folder fails the start" {
    make_victim
    as_user ln -s "$SCRATCH/secret/file" theirs/link
    as_user ln -s "$SCRATCH/secret/new" theirs/dangling
    as_user ln -s "$SCRATCH/secret" theirs/folder
    ln secret/file theirs/hard
    ln -s "$SCRATCH/secret/file" theirs/roots
    ln -s theirs/link indirect
    for path in theirs/{link,dangling,folder/file,folder/sub/new,hard,roots} indirect; do
        run -1 start_sh "app${path//\//-}" 'echo evil' -o "$path" --uid "$PM_TEST_USER"
        assert_contains "$output" 'could have planted'
    done
    victim_is_untouched
}

@test "a link planted later is not written, emptied, rotated or compressed through" {
    make_victim
    start_sh app "$ECHO_APP" -o theirs/out --log-max-size 1K --log-compress
    as_user ln -s "$SCRATCH/secret/file" theirs/out.000001
    as_user ln -s "$SCRATCH/secret/file" theirs/out.000002.gz-part
    say "$(seq 400)\n"
    wait_until test -e theirs/out.000003.gz
    [[ ! -e theirs/out.000001.gz ]]
    as_user ln -sf "$SCRATCH/secret/file" theirs/out
    say 'evil\n'
    wait_until field_is app dropped_log_bytes 5
    run -1 pm flush app
    victim_is_untouched
}

@test "root's own links are followed" {
    mkdir real
    ln -s real current
    ln -s ../current/target real/link
    start_sh app 'echo hello' -o current/link -e current/new/errors
    wait_until file_is real/target 'hello\n'
    [[ -f real/new/errors ]]
}
