# shellcheck shell=bash
# An app that is left alone, under load, while chaos.js kills the daemon.

bystander_start() {
    BYSTANDER_PORT=$(free_port)
    PORT=$BYSTANDER_PORT pm start "$FIXTURES/numbered_server.js" --name bystander -i 2
    load_start "http://127.0.0.1:$BYSTANDER_PORT/" --clients 2
    load_start "http://127.0.0.1:$BYSTANDER_PORT/" --clients 2 --new-connections
}

# No request failed, and each log counts up from 1. A write that was cut may have been repeated.
bystander_check() {
    load_stop
    pm stop bystander
    local log
    for log in $(instance_field bystander out_log); do
        awk '$1 > top + 1 { print "gap before " $1; exit 1 } $1 > top { top = $1 } END { if (top < 10) exit 1 }' "$log"
    done
}

# chaos ARGUMENTS...: those of chaos.js. Leaves its report in $output.
# shellcheck disable=SC2154 # run sets these
chaos() {
    run node "$PM_SOURCE/tests/harness/chaos.js" "$@"
    ((status == 77)) && skip "may not trace the daemon"
    echo "$output"
    ((status == 0))
    echo "# $1: $output" >&3
}
