# shellcheck shell=bash
# For the tests of logs. Load it after pm.bash.

# start_sh NAME CODE [FLAG...]: an app that runs the shell code once, and then stays.
start_sh() {
    printf '#!/bin/bash\n%s\nexec sleep 600\n' "$2" >"$1.sh"
    chmod +x "$1.sh"
    pm start -s "./$1.sh" --name "$1" --no-wait --kill-signal SIGKILL "${@:3}"
}

# Shell code for an app that prints whatever `say` gives it.
# shellcheck disable=SC2034
ECHO_APP='[[ -p said ]] || mkfifo said; exec cat <>said'

say() {
    wait_until test -p said
    printf %b "$1" >said
}

# file_is FILE TEXT
file_is() {
    cmp -s "$1" <(printf %b "$2")
}

# has_lines COUNT FILE
has_lines() {
    [[ -e $2 && $(wc -l <"$2") == "$1" ]]
}

# ends_with_number NUMBER FILE: for the output of numbered_lines.
ends_with_number() {
    tail -n 1 "$2" 2>/dev/null | grep -q "#0*$1[a-z]"
}

# check_numbered LOG: what numbered_lines finds in the log and its rotated files, which may
# be getting compressed meanwhile.
check_numbered() {
    local file
    for file in $(compgen -G "$1.0*" | sed 's/\.gz.*//' | sort -u) "$1"; do
        cat "$file" 2>/dev/null || zcat "$file.gz"
    done | numbered_lines check
}

# The result of a check of COUNT lines that found nothing amiss.
flawless() {
    echo "{\"last\":$1,\"missing\":0,\"repeats\":0,\"fragments\":0,\"mixed\":0}"
}

is_new_daemon() {
    local pid
    pid=$(daemon_pid 2>/dev/null) && [[ $pid != "$1" ]]
}

# kill_daemon_until COMMAND...: kills it over and over, and leaves the count in $KILLS.
kill_daemon_until() {
    local pid
    KILLS=0
    until ((KILLS > 0)) && "$@"; do
        KILLS=$((KILLS + 1))
        pid=$(daemon_pid)
        kill -KILL "$pid"
        wait_until is_new_daemon "$pid"
        # Not a wait for anything: it varies the moment of the next kill.
        sleep "0.0$((RANDOM % 10))$((RANDOM % 10))"
    done
}

# survives_kills COUNT LINES_A_WRITE PAUSE_US FLAG...: every line is there, and whole, afterwards.
survives_kills() {
    local count=$1 found
    start_sh counter "numbered_lines write $1 $2 $3" -o counted --log-retain 1000 "${@:4}"
    kill_daemon_until ends_with_number "$count" counted
    found=$(check_numbered counted)
    echo "# $KILLS kills, $(find . -name 'counted*' | wc -l) files: $found" >&3
    jq -e --argjson count "$count" --argjson kills "$KILLS" '$kills > 0 and .last == $count and
        .missing == 0 and .mixed == 0 and .repeats <= $kills and .fragments <= $kills' <<<"$found"
}
