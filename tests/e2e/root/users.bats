#!/usr/bin/env bats
# A daemon of root's, apps of other users, and who may use the socket.

bats_load_library pm.bash

setup() {
    require_root
    unshare --mount true || skip "needs namespaces"
    pm_setup
}

# Starts the daemon where alice, bob and crew exist.
start_daemon() {
    "$PM_SOURCE/tests/harness/sandbox" pmd --detach
}

# start_app SETTING...: leaves its pid in $pid.
start_app() {
    printf '%s\n' '[app:app]' 'script = sleep' 'args = 600' 'min_uptime = 50' "$@" >pm.ini
    pm start pm.ini
    pid=$(instance_field app pid)
}

status_of() {
    sed -n "s/^$1:\s*//p" "/proc/$pid/status" | xargs
}

# ping_as UID GROUPS
ping_as() {
    echo '{"jsonrpc":"2.0","id":1,"method":"ping"}' |
        setpriv --reuid "$1" --regid "$1" --groups "$2" socat -t 20 - "UNIX-CONNECT:$PM_HOME/pm.sock"
}

@test "uid brings the user's groups, HOME and USER, and leaves no privilege" {
    start_daemon
    start_app 'uid = alice'
    assert_equal "$(status_of Uid)" "60101 60101 60101 60101"
    assert_equal "$(status_of Gid)" "60101 60101 60101 60101"
    assert_equal "$(status_of Groups)" "60101 60103"
    assert_equal "$(status_of CapPrm)" 0000000000000000
    assert_equal "$(tr '\0' '\n' <"/proc/$pid/environ" | grep -E '^(HOME|USER|LOGNAME)=' | sort | xargs)" \
        "HOME=$TEST_ROOT/alice LOGNAME=alice USER=alice"
}

@test "a health command runs as the app's user, and can reopen its error output" {
    start_daemon
    run -1 pm start 'sleep 600' --uid alice --listen-timeout 2000 \
        --health-check 'id -u >/dev/stderr && false'
    assert_contains "$output" 'code 1: 60101'
}

@test "gid replaces the user's own group, and a number needs no account" {
    start_daemon
    start_app 'uid = bob' 'gid = crew'
    assert_equal "$(status_of Gid)" "60103 60103 60103 60103"
    pm delete app
    start_app 'uid = 60555' 'gid = 60556'
    assert_equal "$(status_of Uid) $(status_of Gid)" "60555 60555 60555 60555 60556 60556 60556 60556"
    assert_equal "$(status_of Groups)" 60556
}

@test "a uid with no account and no gid does not keep root's group" {
    start_daemon
    start_app 'uid = 60555'
    assert_equal "$(status_of Gid) $(status_of Groups)" "60555 60555 60555 60555 60555"
}

@test "an unknown user, or a folder that the user cannot enter, fails with the cause" {
    start_daemon
    run -1 pm start sleep --uid carol -- 600
    assert_contains "$output" carol
    mkdir -m 700 private
    run -1 pm start sleep --name shut-out --uid alice --cwd private -- 600
    assert_contains "$output" "Permission denied"
}

@test "rlimits, umask and a raised priority are set before root is given up" {
    [[ $(nice -n -5 nice 2>&1) == -5 ]] || skip "needs CAP_SYS_NICE"
    start_daemon
    start_app 'uid = alice' 'rlimits.nofile = 200:300' 'rlimits.core = 0' 'umask = 027' 'nice = -5'
    assert_equal "$(awk '/open files/ { print $4, $5 }' "/proc/$pid/limits")" "200 300"
    assert_equal "$(awk '/core file/ { print $5, $6 }' "/proc/$pid/limits")" "0 0"
    assert_equal "$(status_of Umask)" 0027
    assert_equal "$(ps -o ni= -p "$pid" | xargs)" -5
}

@test "another user's Node cluster serves, logs and reloads" {
    start_daemon
    port=$(free_port)
    { echo 'require("fs").appendFileSync("/dev/stdout", "up");' && cat "$FIXTURES/pid_server.js"; } >web.js
    PORT=$port pm start web.js --uid alice -i 2 --min-uptime 100
    load_start "http://127.0.0.1:$port/"
    pm reload web
    load_stop
    assert_contains "$(cat "$PM_HOME"/logs/web-out*)" up
}

@test "an app of another user reports readiness with sd_notify" {
    start_daemon
    mkfifo -m 666 go
    echo 'read -r _ <go; systemd-notify --ready; exec sleep 600' >app.sh
    pm start app.sh --uid alice --wait-ready --min-uptime 1 --no-wait
    field_is app status launching
    echo >go
    wait_until field_is app status online
    field_is app restarts 0
}

@test "other users are refused, even when the files' modes would let them in" {
    start_daemon
    run -1 ping_as 60102 60102
    assert_contains "$output" "Permission denied"
    chmod 755 "$PM_HOME"
    chmod 666 "$PM_HOME/pm.sock"
    assert_equal "$(as_user socat -u "UNIX-CONNECT:$PM_HOME/pm.sock" - | jq .error.code)" -32003
}

@test "socket_group lets its members in, to the socket only" {
    mkdir -m 700 "$PM_HOME"
    printf '[daemon]\nsocket_group = crew\n' >"$PM_HOME/pm.conf"
    start_daemon
    start_app
    assert_equal "$(ping_as 60101 60103 | jq .result.pid)" "$(daemon_pid)"
    assert_contains "$(setpriv --reuid 60101 --regid 60101 --groups 60103 pm list)" online
    not setpriv --reuid 60101 --regid 60101 --groups 60103 cat "$PM_HOME/apps.jsonl"
    not ping_as 60102 60102
}

# plant NAME TARGET: alice links a file in her folder to one that she cannot read.
plant() {
    install -d -o 60101 app
    setpriv --reuid 60101 --regid 60101 --clear-groups ln -sfT "$2" "app/$1"
}

@test "env_file, package.json and the script are read with the user's rights" {
    start_daemon
    install -m 600 /dev/stdin secret <<<'TOKEN=root-only'
    for target in "$SCRATCH/secret" /proc/self/environ /proc/self/fd/{2,7} "/proc/$(daemon_pid)/fd/7"; do
        plant .env "$target"
        run pm start 'sleep 600' --name leak --cwd app --uid alice --env-file .env --min-uptime 50
        [[ $output == *'Permission denied'* || $output == *'.env does not exist'* ]]
        not grep -qE 'root-only|pm-journal' <<<"$output$(pm env leak 2>&1)"
        pm delete all
    done
    plant package.json "$SCRATCH/secret"
    run -1 pm start npm -i 2 --cwd app --uid alice -- start
    assert_contains "$output" 'package.json: Permission denied'
    plant run.sh "$SCRATCH/secret"
    run -1 pm start run.sh --cwd app --uid alice
    assert_contains "$output" 'run.sh: Permission denied'
}

@test "the relay has the app's user and variables, and nothing of the daemon's" {
    DAEMON_ONLY=1 start_daemon
    pm start "$FIXTURES/pid_server.js" --uid alice --listen "127.0.0.1:$(free_port)"
    pid=$(pgrep -x pm-relay -P "$(daemon_pid)")
    assert_equal "$(status_of Uid)" "60101 60101 60101 60101"
    not grep -qz DAEMON_ONLY "/proc/$pid/environ"
    not grep -qF "$PM_HOME" <<<"$(readlink "/proc/$pid"/fd/*)"
}

@test "check and doctor name an env_file that the app's user cannot read" {
    start_daemon
    install -m 644 /dev/stdin app.env <<<'TOKEN=1'
    printf '%s\n' '[app:nap]' 'script = /bin/sleep' 'args = 600' 'uid = 60101' 'env_file = app.env' \
        'min_uptime = 50' >pm.ini
    pm start pm.ini
    chmod 600 app.env
    run -1 pm doctor
    assert_contains "$output" 'app.env: Permission denied (as user 60101)'
    run -1 pm check pm.ini
    assert_contains "$output" 'app.env: Permission denied (as user 60101)'
}
