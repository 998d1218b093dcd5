# shellcheck shell=bash
# What every end-to-end test needs. Start a file with: bats_load_library pm.bash

bats_require_minimum_version 1.5.0

export FIXTURES=$PM_SOURCE/tests/fixtures
export NODE_MODULES=$PM_SOURCE/tests/node_modules
PORT_CLAIMS=/tmp/pm-test-ports.$EUID

# A file with a setup or teardown of its own calls pm_setup first, and pm_teardown last.
setup() {
    pm_setup
}

teardown() {
    pm_teardown
}

pm_setup() {
    TEST_ROOT=$(mktemp -d "$TMPDIR/XXXXXX")
    chmod 755 "$TEST_ROOT"
    export TEST_ROOT SCRATCH=$TEST_ROOT/work HOME=$TEST_ROOT/user PM_HOME=$TEST_ROOT/home
    mkdir "$SCRATCH" "$HOME"
    mkdir -m 1777 "$TEST_ROOT/reports"
    export ASAN_OPTIONS=log_path=$TEST_ROOT/reports/asan
    export UBSAN_OPTIONS=log_path=$TEST_ROOT/reports/ubsan:print_stacktrace=1
    export TSAN_OPTIONS=log_path=$TEST_ROOT/reports/tsan:atexit_sleep_ms=0
    BACKGROUND_PIDS=()
    cd "$SCRATCH" || return
}

# Ends the daemon of $PM_HOME. Fails if a process is left or a sanitizer has reported.
pm_teardown() {
    local status=0 pid
    cd / || return
    [[ -n ${TEST_ROOT:-} ]] || return 0
    if [[ -z ${BATS_TEST_COMPLETED:-} ]]; then
        tail -v -n 20 "$PM_HOME/pm.log" "$PM_HOME"/logs/*.log 2>/dev/null | cut -c -300
    fi
    RPC_TIMEOUT=30 rpc kill >/dev/null 2>&1 || true
    for pid in "${BACKGROUND_PIDS[@]}"; do
        if grep -qsx "PPid:.$$" "/proc/$pid/status"; then kill "$pid" || true; fi
    done
    if ! wait_until no_test_processes; then
        ps -o pid,ppid,stat,args -p "$(test_processes | paste -sd,)"
        wait_until kill_test_processes
        status=1
    fi
    # A process that is killed during its leak check leaves this line, or an empty file.
    if grep -rhv 'Unable to get registers from thread' "$TEST_ROOT/reports"; then
        status=1
    fi
    find "$PORT_CLAIMS" -lname "$TEST_ROOT" -delete 2>/dev/null || true
    return "$status"
}

# The pids of the processes that carry this test's mark in their environment or working folder.
test_processes() {
    local root=$TEST_ROOT
    (
        cd / && unset TEST_ROOT
        {
            grep -lszxF "TEST_ROOT=$root" /proc/[0-9]*/environ
            find /proc/[0-9]*/cwd -maxdepth 0 -lname "$root/*" 2>/dev/null
        } | cut -d/ -f3 | sort -u
    ) || true
}

no_test_processes() {
    [[ -z $(test_processes) ]]
}

kill_test_processes() {
    local pids
    mapfile -t pids < <(test_processes)
    ((${#pids[@]} == 0)) && return 0
    kill -KILL "${pids[@]}" 2>/dev/null
    return 1
}

# background COMMAND...: leaves the pid in $!. Teardown sends it SIGTERM.
background() {
    "$@" 3>&- 4>&- &
    BACKGROUND_PIDS+=($!)
}

# wait_until [-t SECONDS] COMMAND...: repeats the command until it succeeds.
wait_until() {
    local limit=20
    if [[ $1 == -t ]]; then
        limit=$2
        shift 2
    fi
    local deadline=$((SECONDS + limit))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "still not so after $limit s: $*" >&2
            return 1
        fi
        sleep 0.05
    done
}

# Unlike "!", this fails a test from any line, and can follow wait_until.
not() {
    ! "$@"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] && return 0
    printf 'expected: %s\nactual:   %s\n' "$2" "$1" >&2
    return 1
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] && return 0
    printf 'missing: %s\nin:      %s\n' "$2" "$1" >&2
    return 1
}

# A zombie is not alive.
alive() {
    grep -qs '^State:.[^ZX]' "/proc/$1/status"
}

# A port that no socket and no other test has, below the range of outgoing connections.
free_port() {
    local port
    mkdir -p "$PORT_CLAIMS"
    while port=$((10000 + SRANDOM % 22000)); do
        grep -qs ":$(printf %04X "$port") " /proc/net/{tcp,udp}{,6} && continue
        ln -sT "$TEST_ROOT" "$PORT_CLAIMS/$port" 2>/dev/null && break
    done
    echo "$port"
}

port_open() {
    (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# Copies standard input to the daemon's socket, and the replies to standard output.
rpc_raw() {
    (cd "$PM_HOME" && socat -t "${RPC_TIMEOUT:-60}" - UNIX-CONNECT:pm.sock)
}

# rpc METHOD [PARAMS]: prints the whole reply. It starts no daemon.
rpc() {
    local params=${2:+,\"params\":${2//$'\n'/ }}
    echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"$1\"$params}" | rpc_raw
}

# Both fail if no daemon answers.
daemon_pid() {
    rpc ping | jq .result.pid | grep -x '[0-9]*'
}

keeper_pid() {
    rpc ping | jq .result.keeper_pid | grep -x '[0-9]*'
}

# instance_field NAME MEMBER: that member of each of the app's instances, one a line.
instance_field() {
    rpc list '{"detail":true}' | jq -r --arg name "$1" ".result[] | select(.name == \$name) | .$2"
}

# field_is NAME MEMBER VALUE: true when every instance has that value.
field_is() {
    [[ $(instance_field "$1" "$2" | sort -u) == "$3" ]]
}

# load_run URL [OPTIONS]: runs load.js in the foreground, and prints its report.
load_run() {
    node "$PM_SOURCE/tests/harness/load.js" "$@"
}

# load_start URL [OPTIONS]: returns once a request has finished. Several may run at once.
load_start() {
    local report=$TEST_ROOT/load.${#LOAD_PIDS[@]}
    background node "$PM_SOURCE/tests/harness/load.js" --started "$report.started" "$@" >"$report"
    LOAD_PIDS+=($!)
    wait_until test -e "$report.started"
}

# Ends every load, and leaves their reports, one a line, in $LOAD_REPORT.
# Fails if any request failed.
load_stop() {
    kill "${LOAD_PIDS[@]}"
    wait "${LOAD_PIDS[@]}"
    LOAD_REPORT=$(cat "$TEST_ROOT"/load.*)
    LOAD_PIDS=()
    rm "$TEST_ROOT"/load.*
    echo "$LOAD_REPORT"
    jq -es 'all(.ok > 0 and .failed == 0)' <<<"$LOAD_REPORT" >/dev/null
}

# Lets scripts in the scratch folder require() the packages of tests/package.json.
use_node_modules() {
    [[ -d $NODE_MODULES ]] || skip "needs: npm install --prefix tests"
    ln -s "$NODE_MODULES" "$SCRATCH/node_modules"
}

# Writes key.pem and cert.pem, for localhost.
make_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -keyout key.pem -out cert.pem 2>/dev/null
}

require_root() {
    ((EUID == 0)) || skip "needs root"
}

# as_user COMMAND...: for the tests that run as root.
as_user() {
    setpriv --reuid "$PM_TEST_USER" --regid "$(id -g "$PM_TEST_USER")" --clear-groups "$@"
}

sanitized() {
    grep -q '__[at]san_init' "$PM_PREFIX/bin/pmd"
}
