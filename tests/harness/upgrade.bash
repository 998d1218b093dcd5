# shellcheck shell=bash
# Tests of an upgrade from the last release. Load it after pm.bash and history.bash.

# Until `upgrade`, pm is the release.
setup() {
    [[ -x ${PM_TEST_RELEASE:-}/prefix/bin/pmd ]] || skip "needs the git history, to build the release"
    pm_setup
    RELEASE=$(realpath "$PM_TEST_RELEASE/prefix")
    ln -s "$RELEASE/bin" "$TEST_ROOT/bin"
    PATH=$TEST_ROOT/bin:$PATH
}

use_current_pm() {
    ln -sfn "$PM_PREFIX/bin" "$TEST_ROOT/bin"
}

released_pm() {
    "$RELEASE/bin/pm" "$@"
}

# assert_daemon_from PREFIX
assert_daemon_from() {
    local pid
    for pid in "$(daemon_pid)" "$(keeper_pid)"; do
        assert_equal "$(readlink "/proc/$pid/exe")" "$(realpath "$1/bin/pmd")"
    done
}

upgrade() {
    assert_daemon_from "$RELEASE"
    use_current_pm
    pm update
    assert_daemon_from "$PM_PREFIX"
}

# What an upgrade must leave as it is, one instance a line.
instances() {
    rpc list | jq -ec '.result[] | [.id, .name, .index, .pid, .status, .restarts]'
}

# start_server NAME SCRIPT SETTINGS: two instances under load. SETTINGS is jq, and may use $port,
# which is also left in ${SERVER_PORTS[NAME]}.
start_server() {
    local port
    port=$(free_port)
    declare -gA SERVER_PORTS+=([$1]=$port)
    jq -n --argjson port "$port" \
        "{name: \"$1\", script: \"$FIXTURES/$2\", instances: 2, min_uptime: 500} + $3" | start_apps
    wait_until port_open "$port"
    load_start "http://127.0.0.1:$port/" --clients 1 --pause 10 --new-connections
    # pm cannot drain the connections of a passed socket.
    [[ $3 == *socket_activation* ]] || load_start "http://127.0.0.1:$port/" --clients 1 --pause 10
}

# assert_logs_grow NAME
assert_logs_grow() {
    local logs log
    logs=$(instance_field "$1" out_log)
    [[ -n $logs ]]
    for log in $logs; do
        wait_until has_at_least "$log" $(($(wc -l <"$log") + 10))
    done
}

# assert_logs_whole NAME: they also count 1, 2, 3... with no gap or repeat.
assert_logs_whole() {
    local log
    assert_logs_grow "$1"
    for log in $(instance_field "$1" out_log); do
        head -n -1 "$log" | awk '$1 != NR { print "line " NR " is " $0; exit 1 }'
    done
}
