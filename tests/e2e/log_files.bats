# What the daemon writes to log files.
# shellcheck disable=SC2016 # the apps' code is expanded by the apps

bats_load_library pm.bash
bats_load_library history.bash
bats_load_library logs.bash

open_logs() {
    find "/proc/$(daemon_pid)/fd" -lname "$PM_HOME/logs/*" | grep -q .
}

daemon_status() {
    awk -v key="$1:" '$1 == key { print $2 }' "/proc/$(daemon_pid)/status"
}

dropped_some() {
    [[ $(instance_field "$1" dropped_log_bytes) =~ ^[1-9] ]]
}

@test "a plain log is byte for byte, and is closed when the output ends" {
    head -c 3000000 /dev/urandom >bytes
    start_sh app 'cat bytes; printf "no newline" >&2'
    wait_until cmp -s bytes "$PM_HOME/logs/app-out.log"
    wait_until file_is "$PM_HOME/logs/app-error.log" "no newline"
    wait_until not open_logs
}

@test "instances that share a file never mix within a line" {
    start_sh app 'for i in {1..300}; do printf "$pm_id:"; printf "%0$((i * i))d" 0; echo ":$pm_id"; done' \
        -i 3 --merge-logs --time -o shared
    wait_until has_lines 900 shared
    assert_equal "$(sed -E 's/^[0-9-]{10}T[0-9:]{8}: //' shared | tr -s 0 | sort | uniq -c | xargs)" \
        "300 0:0:0 300 1:0:1 300 2:0:2"
}

@test "JSON logs stay valid whatever the app prints" {
    head -c 200000 /dev/urandom >bytes
    start_sh app 'cat bytes; echo; echo last' --log-type json -o out
    wait_until grep -q '"message":"last\\n"' out
    iconv -f UTF-8 -t UTF-8 out >/dev/null
    assert_equal "$(jq -c '[.type, .process_id, .app_name]' out | uniq -c | xargs)" \
        "$(($(wc -l <bytes) + 2)) [out,0,app]"
}

@test "an endless line grows neither the daemon nor one file" {
    start_sh app 'head -c 60000000 /dev/zero; touch finished' --time -o out --log-max-size 2M \
        --log-retain 2
    wait_until test -e finished
    pm stop app
    assert_equal "$(compgen -G 'out*' | wc -l)" 3
    # A file may run 2 MiB over, and the stamp is the only other text.
    (($(stat -c %s out* | sort -n | tail -n 1) <= (4 << 20) + 100))
    sanitized || (($(daemon_status VmHWM) < 12000))
}

@test "rotation compresses, keeps the newest, and splits no line" {
    start_sh every 'numbered_lines write 50000 7' -o all --log-max-size 1M --log-compress
    start_sh few 'numbered_lines write 50000 7' -o few --log-max-size 1M --log-retain 2
    wait_until ends_with_number 50000 all
    wait_until ends_with_number 50000 few
    wait_until not compgen -G 'all.0*[^z]'
    assert_equal "$(echo all.0* few.0*)" "$(echo all.00000{1..4}.gz few.00000{3,4})"
    assert_equal "$(check_numbered all)" "$(flawless 50000)"
    assert_equal "$(stat -c %s few.000004)" 1048500
}

@test "by default only files in the home rotate" {
    start_sh app 'numbered_lines write 530000 1000' --log named
    wait_until ends_with_number 530000 named
    assert_equal "$(stat -c %s named* "$PM_HOME"/logs/app-out.log* | xargs)" "53000000 571200 52428800"
}

@test "kills of the daemon lose no plain line" {
    survives_kills 150000 70 500 --log-max-size 200K
}

@test "kills of the daemon lose no stamped, compressed line" {
    survives_kills 150000 70 500 --log-max-size 500K --time --log-compress
}

@test "kills of the daemon leave a JSON log valid" {
    start_sh app 'numbered_lines write 100000 200 2000; echo end' -o out --log-type json
    kill_daemon_until eval 'tail -n 1 out | grep -q :.end'
    jq -j .message out >messages
    sed '$d' messages | numbered_lines check | jq -e '.last == 100000 and .missing + .fragments == 0'
}

@test "an update repeats nothing, and finishes a line that was under way" {
    start_sh counter 'numbered_lines write 30000 10 200' -o counted --log-max-size 100K --log-retain 99
    start_sh app "$ECHO_APP" -o out --log-date-format '[T]'
    say 'one\ntw'
    wait_until grep -q one out
    pm update -s
    pm update -s
    say 'o\n'
    wait_until file_is out 'T: one\nT: two\n'
    wait_until ends_with_number 30000 counted
    assert_equal "$(check_numbered counted)" "$(flawless 30000)"
}

@test "reloadLogs and SIGUSR2 reopen, flush empties, and a deleted folder comes back" {
    start_sh app "$ECHO_APP" -o dir/out
    say '1\n'
    wait_until file_is dir/out '1\n'
    mv dir/out moved
    pm reloadLogs
    say '2\n'
    wait_until file_is dir/out '2\n'
    rm dir/out
    kill -USR2 "$(daemon_pid)"
    wait_until test -e dir/out
    say '3\n'
    wait_until file_is dir/out '3\n'
    pm flush app
    say '4\n'
    wait_until file_is dir/out '4\n'
    rm -r dir
    say '5\n'
    wait_until file_is dir/out '5\n'
    file_is moved '1\n'
}

@test "a FIFO gets every line, is never rotated, and holds nothing up when unread" {
    mkfifo read unread
    background head -n 20000 read >lines
    reader=$!
    start_sh read 'numbered_lines write 20000 9' -o read --log-max-size 1K
    wait "$reader"
    assert_equal "$(numbered_lines check <lines)" "$(flawless 20000)"
    start_sh unread 'numbered_lines write 50000 9; touch finished' -o unread
    wait_until test -e finished
    dropped_some unread
    wait_until grep -q 'unread: nothing reads it' "$PM_HOME/pm.log"
    # Once by each daemon.
    awk '/took over/ { said = 0 } /unread: nothing reads it/ && said++ { exit 1 }' "$PM_HOME/pm.log"
    assert_equal "$(echo read*)" "read read.sh"
}

@test "the reader of a FIFO sees no end at an update or a crash" {
    mkfifo fifo
    background cat fifo >lines
    start_sh app "$ECHO_APP" -o fifo
    say 'one\n'
    wait_until file_is lines 'one\n'
    pm update
    crash_daemon
    say 'two\n'
    wait_until file_is lines 'one\ntwo\n'
}

# run_job COMMAND...: the command runs ./job, and nothing reads its output until the daemon answers.
run_job() {
    printf '#!/bin/sh\nexec numbered_lines write 5000 7\n' >app.sh
    printf '#!/bin/sh\nexec pm runtime ./app.sh --no-autorestart 2>errors\n' >job
    chmod +x app.sh job
    "$@" </dev/null 3>&- | { wait_until test -e go && tr -d '\r' | numbered_lines check >found; } 3>&- &
    wait_until daemon_pid
    wait_until field_is app restarts 0
    touch go
    wait $!
    assert_equal "$(<found)" "$(flawless 5000)"
}

@test "a slow pipe on stdout blocks no command and loses no line" {
    run_job ./job
}

@test "a slow socket on stdout blocks no command and loses no line" {
    run_job socat -u EXEC:./job -
}

@test "a slow terminal on stdout blocks no command and loses no line" {
    run_job script -qec ./job /dev/null
}

@test "a flood holds up neither commands nor another app's log" {
    start_sh flood 'exec yes' --time --log-max-size 1M --log-retain 1
    start_sh app "$ECHO_APP" -o out
    wait_until compgen -G "$PM_HOME/logs/flood-out.log.0*"
    say 'shown\n'
    wait_until file_is out 'shown\n'
    pm stop -s flood
}

@test "the daemon's own log is bounded" {
    mkdir -m 700 "$PM_HOME"
    printf '[daemon]\nlog_max_size = 1K\nlog_retain = 1\n' >"$PM_HOME/pm.conf"
    start_sh app ''
    for _ in {1..100}; do
        pm restart -s app --no-wait
        [[ -e $PM_HOME/pm.log.000002 ]] && break
    done
    assert_equal "$(cd "$PM_HOME" && echo pm.log*)" "pm.log pm.log.000002"
    (($(stat -c %s "$PM_HOME/pm.log.000002") <= 1024))
}
