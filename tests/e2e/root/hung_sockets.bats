#!/usr/bin/env bats
# Apps' Unix sockets: on a filesystem that hangs, and in folders that the app may not change.
bats_load_library pm.bash
bats_load_library hang.bash

setup() {
    require_root
    pm_setup
    # It listens once the file "go" is there, and says so when it has asked.
    cat >app.js <<'END'
const fs = require('fs');
const poll = setInterval(() => {
    if (!fs.existsSync('go')) return;
    clearInterval(poll);
    require('http').createServer((q, r) => r.end(`${process.pid}`)).listen(process.env.PORT);
    console.log('asked');
}, 10);
END
    touch go
}

teardown() {
    unhang
    pm_teardown
}

start_with_bystander() {
    hanging_mount
    in_namespace pm ping
    bystander=$(free_port)
    PORT=$bystander pm start app.js --name bystander -i 1 --min-uptime 5s
}

assert_others_are_served() {
    curl -sf --max-time 10 "http://127.0.0.1:$bystander/"
    timeout 10 pm list
    PORT=$SCRATCH/other.sock timeout 20 pm start app.js --name other -i 1 --min-uptime 5s
    timeout 20 pm delete other
    [[ ! -e other.sock ]]
}

ask_socket() {
    in_namespace curl -sf --max-time 10 --unix-socket "$HANGING/web.sock" http://web/
}

answers_from() {
    [[ $(ask_socket) == "$1" ]]
}

has_asked() {
    grep -qs asked "$1"
}

kill_daemon() {
    local daemon
    daemon=$(daemon_pid)
    kill -KILL "$daemon"
    # A thread that waits for the disk keeps the process from ending.
    unhang
    wait_until not alive "$daemon"
    wait_until daemon_pid
}

@test "workers whose bind hangs hold up nobody, and the next daemon gives them one socket" {
    start_with_bystander
    hang
    PORT=$HANGING/web.sock pm start app.js --name web -i 2 --no-wait
    for log in $(instance_field web out_log); do wait_until has_asked "$log"; done
    assert_others_are_served
    kill_daemon
    wait_until field_is web 'ports[0]' "$HANGING/web.sock"
    for pid in $(instance_field web pid); do wait_until answers_from "$pid"; done
    field_is web restarts 0
}

@test "a listen socket whose bind hangs holds up nobody, and fails the start in time" {
    start_with_bystander
    hang
    background pm start app.js --name web --listen "$HANGING/web.sock" --listen-timeout 5s 2>failure
    start=$!
    wait_until field_is web name web
    assert_others_are_served
    not wait "$start"
    assert_contains "$(<failure)" "cannot listen on $HANGING/web.sock: its disk"
    unhang
    pm restart web
    answers_from "$(instance_field web pid)"
}

@test "a stop whose removal hangs returns, and the removal spares the next start's file" {
    start_with_bystander
    pm start app.js --name web --listen "$HANGING/web.sock"
    hang
    timeout 20 pm stop web
    assert_others_are_served
    background pm start web
    start=$!
    wait_until not field_is web status stopped
    unhang
    wait "$start"
    answers_from "$(instance_field web pid)"
    pm stop web
    [[ ! -e $BACKING/web.sock ]]
}

@test "the next daemon removes a file that the last was killed before removing" {
    start_with_bystander
    PORT=$HANGING/web.sock pm start app.js --name web -i 1 --min-uptime 5s
    hang
    background rpc stop '{"targets":["web"]}'
    wait_until not field_is web status online
    kill_daemon
    wait_until test ! -e "$BACKING/web.sock"
}

@test "a socket's file is made and removed with the app's rights" {
    mkdir closed
    install -d -o "$PM_TEST_USER" own
    run -1 pm start app.js --name refused --uid "$PM_TEST_USER" --listen closed/web.sock
    assert_contains "$output" 'cannot listen on closed/web.sock: Permission denied'
    pm start app.js --name relayed --uid "$PM_TEST_USER" --listen own/relayed.sock
    PORT=own/cluster.sock pm start app.js --name cluster --uid "$PM_TEST_USER" -i 1 --min-uptime 5s
    assert_equal "$(stat -c %U own/* | uniq)" "$PM_TEST_USER"
    pm update
    pm stop relayed cluster
    assert_equal "$(ls own)" ''
    pm start relayed cluster
    chown root own
    pm stop relayed cluster
    assert_equal "$(echo own/*)" 'own/cluster.sock own/relayed.sock'
}
