# Root in another user's home.
bats_load_library pm.bash

setup() {
    require_root
    pm_setup
    chown "$PM_TEST_USER" "$HOME" "$SCRATCH"
    PM_HOME=$HOME/.pm
}

@test "root in a user's home acts as that user" {
    pm start -s "$FIXTURES/pid_server.js" --name web --port 0
    pm save
    assert_equal "$(ps -o user= -p "$(daemon_pid),$(pm pid web)" | sort -u)" "$PM_TEST_USER"
    assert_equal "$(find "$HOME" -user root)" ""
    as_user pm restart -s web
}

@test "a user's link to root's folder starts no root daemon" {
    mkdir "$TEST_ROOT/roots"
    as_user ln -s "$TEST_ROOT/roots" "$PM_HOME"
    run -1 pm ping
    assert_equal "$(ls -A "$TEST_ROOT/roots")" ""
}

@test "a stranger's socket gets no request" {
    PM_HOME=$TEST_ROOT/shared
    mkdir -m 777 "$PM_HOME"
    background setpriv --reuid "$PM_TEST_USER" node "$FIXTURES/scripted_daemon.js" "$(pm -v)" 1 >requests
    wait_until test -S "$PM_HOME/pm.sock"
    run -1 pm start "$FIXTURES/pid_server.js"
    assert_contains "$output" "a user who does not own"
    assert_equal "$(<requests)" ""
}
