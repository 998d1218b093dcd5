# How pm reaches its daemon, and what it does when that goes wrong.
bats_load_library pm.bash

use_pm2_names() {
    PATH=$PM_PREFIX/libexec/pm/pm2-bin:$PATH
}

use_home() {
    export PM_HOME=$1
}

scripted_daemon() {
    mkdir -m 700 "$PM_HOME"
    background node "$FIXTURES/scripted_daemon.js" "$@" >requests
    wait_until test -S "$PM_HOME/pm.sock"
}

requests_of() {
    jq -c --arg method "$1" 'select(.method == $method) | .params' requests
}

@test "twenty first calls at once give one daemon" {
    pids=()
    for i in {1..20}; do
        background pm ping --json >"ping.$i"
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    assert_equal "$(jq .pid ping.* | uniq -c | xargs)" "20 $(daemon_pid)"
}

@test "the call that starts the daemon prints only its data, and lets go of its pipes" {
    assert_equal "$(pm jlist 2>&1 5>&1)" "[]"
}

@test "kill and update start no daemon" {
    assert_equal "$(pm kill --json)" '{"was_running":false}'
    pm update
    [[ ! -e $PM_HOME ]]
}

@test "a daemon that cannot start says why" {
    touch file
    PM_HOME=$PWD/file/home run -1 pm list
    assert_contains "$output" "Not a directory"
    mkdir -m 500 locked
    PM_HOME=$PWD/locked/home run -1 pm list
    assert_contains "$output" "Permission denied"
}

@test "a long home path and closed standard streams work" {
    use_home "$TEST_ROOT/$(printf 'long%.0s' {1..50})"
    pm ping <&- >&- 2>&-
    assert_equal "$(pm ping --json | jq .pid)" "$(daemon_pid)"
}

@test "a foreground daemon is reached though its home cannot be written" {
    mkdir -m 500 locked
    use_home "$PWD/locked/home"
    background pm runtime "$FIXTURES/pid_server.js" --name web --port 0
    runtime=$!
    wait_until pm wait web
    assert_equal "$(pm ping --json | jq -r .supervisor)" runtime
    pm kill
    wait "$runtime"
}

@test "every call made while the daemon keeps crashing tells the truth" {
    pm start -s 'sleep 100' --name app --no-wait
    keep_killing() {
        for _ in {1..6}; do
            sleep 0.2
            kill -KILL "$(pm ping --json | jq .pid)"
        done
    }
    background keep_killing
    killer=$!
    while alive "$killer"; do
        pm scale -s app 3 --no-wait
        assert_equal "$(pm pid app | grep -cv '^0$')" 3
        pm scale -s app 1
        assert_equal "$(pm id app --json | jq length)" 1
    done
    wait "$killer"
}

@test "a stopped daemon gives a timeout, but a slow operation does not" {
    pm start -s 'sleep 100' --name slow --no-wait --no-autostart
    PM_TIMEOUT=1 run -1 pm wait slow --timeout 1500
    [[ $output != *"has not answered"* ]]
    daemon=$(daemon_pid)
    kill -STOP "$daemon"
    PM_TIMEOUT=0.2 run pm list
    kill -CONT "$daemon"
    assert_equal "$status" 1
    assert_contains "$output" "has not answered for 0.2 s"
}

@test "wait and events go on through a crash of the daemon" {
    pm start -s "$FIXTURES/pid_server.js" --name web --port 0 --no-autostart
    background pm wait web
    waiter=$!
    background pm events --json >seen 2>notices
    follower=$!
    wait_until grep -q following notices
    kill -KILL "$(daemon_pid)"
    wait_until grep -q replaced notices
    pm start -s web
    wait "$waiter"
    wait_until grep -q '"event":"online"' seen
    pm kill
    wait "$follower"
    not rpc ping
}

@test "a call that is cut off is repeated only when that is safe" {
    scripted_daemon "$(pm -v)" 1 2
    run -1 pm restart web
    assert_contains "$output" "may or may not have been done"
    pm delete web
    assert_equal "$(requests_of restart | wc -l)" 1
    assert_equal "$(requests_of delete | jq .ignore_missing | xargs)" "null true"
}

@test "another version works, with advice" {
    scripted_daemon 0.0.1 1
    run -0 --separate-stderr pm jlist
    assert_equal "$output" "[]"
    assert_contains "${stderr?}" "run 'pm update'"
}

@test "another protocol allows only update and kill" {
    scripted_daemon 9.0.0 99
    run -1 pm stop all
    assert_contains "$output" "run 'pm update'"
    assert_equal "$(requests_of stop)" ""
    pm update
    assert_equal "$(requests_of update | jq -r .program)" "$(realpath "$PM_PREFIX/bin/pmd")"
    pm kill
}

@test "update restarts no app, and kill frees the home" {
    pm start -s "$FIXTURES/pid_server.js" --name web --port 0
    pid=$(pm pid web)
    pm update
    assert_equal "$(pm pid web)" "$pid"
    pm kill
    not alive "$pid"
    assert_equal "$(pm jlist)" "[]"
}

@test "on a terminal a wait shows progress, and Ctrl-C harms no app" {
    echo "require('fs').watch('.', (_, name) => name === 'go' && process.send('ready'))" >late.js
    screen_has() {
        tmux -S tmux.sock capture-pane -p | grep -qF "$1"
    }
    SHELL=/bin/sh tmux -S tmux.sock new-session -d bash --norc
    tmux -S tmux.sock send-keys 'pm start late.js --wait-ready' Enter
    wait_until screen_has '[0/1]'
    pid=$(pm pid late)
    tmux -S tmux.sock send-keys C-c
    wait_until screen_has 'the daemon carries on'
    tmux -S tmux.sock kill-server
    is_ready() {
        touch go && field_is late status online
    }
    wait_until is_ready
    assert_equal "$(pm pid late)" "$pid"
}

@test "as pm2 it reads PM2's variables and leaves PM2's files alone" {
    use_pm2_names
    export PM2_HOME=$TEST_ROOT/pm2 PM2_KILL_TIMEOUT=1234
    mkdir -p "$PM2_HOME"/{logs,pids}
    echo theirs | tee "$PM2_HOME"/{dump.pm2,logs/web-out.log,pids/web-0.pid} >/dev/null
    unset PM_HOME
    PM2_SILENT=true run -0 pm2 start "$FIXTURES/pid_server.js" --name web --port 0
    use_home "$PM2_HOME/pm"
    assert_equal "$output" ""
    pm2 save
    pm2 flush
    assert_equal "$(instance_field web settings.kill_timeout)" 1234
    assert_equal "$(find "$PM2_HOME" -path "$PM_HOME" -prune -o -type f -exec cat {} + | paste -s -d " ")" \
        "theirs theirs theirs"

    pm start -s "$FIXTURES/pid_server.js" --name plain --port 0
    assert_equal "$(instance_field plain settings.kill_timeout)" null
    [[ ! -e $PM_PREFIX/bin/pm2 ]]
}

@test "an app that calls pm2 reaches its own daemon" {
    use_pm2_names
    pm start -s 'pm2 ping --json >answer' --name caller --no-autorestart
    wait_until test -s answer
    assert_equal "$(jq .pid answer)" "$(daemon_pid)"
}
