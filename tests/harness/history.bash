# shellcheck shell=bash
# For the tests of what the daemon does by itself, and why it says it did.

# start_apps: starts the apps of the JSON on standard input. Their min_uptime is short.
start_apps() {
    jq '[.] | flatten | map({min_uptime: 100} + .)' >apps.json
    pm start apps.json "$@"
}

# history_of NAME: the recent events of the app's instances, as "EVENT: TEXT" lines.
history_of() {
    rpc describe "{\"targets\":[\"$1\"]}" | jq -r '.result[].events[] | "\(.event): \(.text)"'
}

# history_has NAME REGEX
history_has() {
    history_of "$1" | grep -Eq "$2"
}

# replaced NAME PID: that process is gone and all of the app's instances are online.
replaced() {
    not alive "$2" && ! instance_field "$1" pid | grep -qx "$2" && field_is "$1" status online
}

# has_at_least FILE LINES
has_at_least() {
    [[ -e $1 ]] && (($(wc -l <"$1") >= $2))
}

# Kills the daemon, and waits for its successor.
crash_daemon() {
    local pid
    pid=$(daemon_pid)
    kill -KILL "$pid"
    wait_until not alive "$pid"
    wait_until daemon_pid >/dev/null
}
