#!/usr/bin/env bats
# pm under a real systemd.

bats_load_library pm.bash
bats_load_library systemd.bash

UNIT=pm-alice.service

setup() {
    pm_setup
    export PM_HOME=$TEST_ROOT/alice/.pm
    systemd_boot
}

teardown() {
    RPC_TIMEOUT=30 rpc kill >/dev/null 2>&1 || true
    systemd_halt
    pm_teardown
}

start_web() {
    alice env PORT=3000 pm start "$FIXTURES/pid_server.js" --name web "$@"
}

answers() {
    inside curl -fsS http://127.0.0.1:3000/
}

# override SETTING...: a drop-in for the unit that is yet to be installed.
override() {
    inside mkdir -p "/etc/systemd/system/$UNIT.d"
    printf '%s\n' '[Service]' "$@" | inside tee "/etc/systemd/system/$UNIT.d/test-case.conf"
}

daemon_is_not() {
    local pid
    pid=$(RPC_TIMEOUT=1 daemon_pid 2>/dev/null) && [[ $pid != "$1" ]]
}

@test "a user's app comes back after a stop and start of the unit, with no save" {
    run -1 --separate-stderr alice pm startup
    inside sh -c "${output#sudo }"
    assert_equal "$(inside systemctl is-enabled $UNIT)" enabled
    assert_equal "$(rpc ping | jq -r .result.supervisor)" service
    start_web -i 2
    alice pm start sleep --name resting --no-wait -- 600
    alice pm stop resting

    inside systemctl stop $UNIT
    assert_equal "$(unit_property $UNIT Result)" success
    not inside pgrep -u alice
    inside systemctl start $UNIT
    # Ready means that the apps are up, so nothing waits here.
    field_is web status online
    field_is resting status stopped
    assert_equal "$(inside ps -o user= -p "$(answers)")" alice
    assert_contains "$(unit_property $UNIT StatusText)" 2
    assert_contains "$(alice pm doctor)" "$UNIT starts the apps at boot"
}

@test "the apps come back after a power cut" {
    inside pm startup -u alice
    start_web
    systemd_halt
    systemd_boot
    inside pm startup -u alice
    answers
}

@test "systemctl reload moves to a new daemon and keeps the apps' pids" {
    inside pm startup -u alice
    start_web -i 2
    pids=$(instance_field web pid)
    daemon=$(daemon_pid)
    inside systemctl reload $UNIT
    daemon_is_not "$daemon"
    assert_equal "$(instance_field web pid)" "$pids"
    assert_equal "$(unit_property $UNIT MainPID)" "$(keeper_pid)"
    assert_contains "$pids" "$(answers)"
}

@test "startup takes over the list of a running daemon, and unstartup keeps it" {
    start_web
    inside pm startup -u alice
    assert_contains "$(inside cat "/proc/$(answers)/cgroup")" "$UNIT"
    assert_equal "$(inside pgrep -c -u alice -f pid_server.js)" 1

    inside pm unstartup -u alice
    assert_equal "$(unit_property $UNIT LoadState)" not-found
    not inside pgrep -u alice
    alice pm start all
    answers
}

@test "an instance's cgroup holds a child that has shed every other tie" {
    inside pm startup -u alice
    echo 'env -i setsid -f sleep 601 <&- >&- 2>&-; exec sleep 600' >escape.sh
    alice pm start escape.sh --no-wait
    child=$(wait_until inside pgrep -fx 'sleep 601')
    cgroup=$(inside grep ^0:: "/proc/$child/cgroup")
    assert_equal "$cgroup" "$(inside grep ^0:: "/proc/$(instance_field escape pid)/cgroup")"
    not inside grep -qxF "$cgroup" "/proc/$(daemon_pid)/cgroup"
    alice pm stop escape
    not inside pgrep sleep
}

@test "killing one app, or the daemon, leaves the other apps and the unit alone" {
    inside pm startup -u alice
    assert_equal "$(unit_property $UNIT OOMPolicy)" continue
    start_web
    alice pm start sleep --name victim --no-wait -- 600
    web=$(answers)
    inside kill -KILL "$(instance_field victim pid)"
    wait_until field_is victim restarts 1
    daemon=$(daemon_pid)
    inside kill -KILL "$daemon"
    wait_until daemon_is_not "$daemon"
    assert_equal "$(answers)" "$web"
    assert_equal "$(unit_property $UNIT NRestarts) $(unit_property $UNIT ActiveState)" "0 active"
}

@test "the watchdog is fed, and a daemon that hangs is replaced without its apps" {
    override WatchdogSec=3
    inside pm startup -u alice
    start_web
    web=$(answers)
    fed_again() {
        [[ $(unit_property $UNIT WatchdogTimestampMonotonic) != "$1" ]]
    }
    wait_until fed_again "$(unit_property $UNIT WatchdogTimestampMonotonic)"

    daemon=$(daemon_pid)
    inside kill -STOP "$daemon"
    wait_until -t 60 daemon_is_not "$daemon"
    assert_equal "$(answers)" "$web"
    assert_equal "$(unit_property $UNIT NRestarts)" 0
}

@test "a stop ends an app before the one that it depends on" {
    inside pm startup -u alice
    cat >app.sh <<'EOF'
trap 'sleep "$2"; echo "$1" >>"$HOME/order"; exit' INT
touch "$HOME/$1.up"
while :; do sleep 0.1; done
EOF
    printf '%s\n' '[app:db]' 'script = app.sh' 'args = db 0' 'min_uptime = 100' \
        '[app:api]' 'script = app.sh' 'args = api 0.5' 'min_uptime = 100' 'depends_on = db' >pm.ini
    alice pm start pm.ini
    wait_until test -e "$TEST_ROOT/alice/api.up"
    inside systemctl stop $UNIT
    assert_equal "$(xargs <"$TEST_ROOT/alice/order")" "api db"
}

@test "the shipped system unit starts the apps in apps.d, despite a broken one" {
    export PM_HOME=$TEST_ROOT/home
    sed -e "s|\"[^\"]*/bin/|\"$PM_PREFIX/bin/|; s|--apps-dir .*|--apps-dir $SCRATCH|" \
        -e "s|%h/.pm|$PM_HOME|" "$PM_PREFIX/lib/systemd/system/pm.service" |
        inside tee /etc/systemd/system/pm.service
    printf '%s\n' '[app:web]' "script = $FIXTURES/pid_server.js" 'env.PORT = 3000' 'uid = bob' \
        "interpreter = $(command -v node)" >web.ini
    printf '%s\n' '[app:gone]' 'script = gone.js' >gone.ini
    echo 'not an INI file' >broken.ini
    inside systemctl start pm.service
    assert_equal "$(inside ps -o user= -p "$(answers)")" bob
    assert_contains "$(cat "$PM_HOME/pm.log" "$TEST_ROOT/services.log")" broken.ini

    inside systemctl restart pm.service
    assert_equal "$(instance_field web status)" online
}

@test "a user unit needs no root" {
    inside systemctl start user@60101.service
    inside install -D /dev/null /var/lib/systemd/linger/alice
    alice pm startup --user-unit
    start_web
    alice systemctl --user restart pm.service
    assert_contains "$(inside cat "/proc/$(answers)/cgroup")" /pm.service/
    inside rm /var/lib/systemd/linger/alice
    assert_contains "$(alice pm doctor)" "loginctl enable-linger"
    alice pm unstartup --user-unit
    not answers
}

@test "a home with quotes, specifiers and a newline reaches the daemon as it is" {
    export PM_HOME=$TEST_ROOT/alice/$'a b"\'\\ %h $USER ${USER}\nUser=root é'
    run -1 --separate-stderr alice pm startup
    inside sh -c "${output#sudo }"
    assert_equal "$(inside ps -o user= -p "$(daemon_pid)")" alice
}

@test "startup refuses a unit that it did not write, and another user's home" {
    inside touch /etc/systemd/system/other.service
    for command in startup unstartup; do
        run -1 inside pm "$command" -u alice --service-name other
        assert_contains "$output" "did not write"
    done
    alice mkdir "$PM_HOME"
    run -1 inside pm startup -u bob
    assert_contains "$output" "does not belong to bob"
}
