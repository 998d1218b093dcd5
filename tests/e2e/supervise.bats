#!/usr/bin/env bats
# Starting, restarting and stopping any program.
bats_load_library pm.bash
bats_load_library history.bash

pid_changed() {
    local now
    now=$(instance_field "$1" pid)
    [[ $now != null && $now != "$2" ]]
}

@test "twenty first calls at once give one daemon" {
    pids=()
    for i in $(seq 20); do
        pm ping --json >"ping.$i" 3>&- &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    assert_equal "$(jq .pid ping.* | sort -u)" "$(daemon_pid)"
}

@test "a killed instance comes back, and the exit is on record" {
    pm start 'sleep 1000' --name nap --min-uptime 50
    old=$(instance_field nap pid)
    kill -SEGV "$old"
    wait_until pid_changed nap "$old"
    field_is nap restarts 1
    field_is nap exit_signal SIGSEGV
    file=$(instance_field nap pid_file)
    wait_until grep -qsx "$(instance_field nap pid)" "$file"
    pm stop nap
    wait_until test ! -e "$file"
}

@test "a crash at boot exits 1 with the last error lines, and keeps trying" {
    pm start 'sleep 1000' --name other --min-uptime 50
    other=$(instance_field other pid)
    run -1 pm start 'echo no database >&2; exit 7' --name broken
    assert_contains "$output" 'exited with code 7'
    assert_contains "$output" 'no database'
    wait_until field_is broken status 'waiting restart'
    field_is other pid "$other"
}

@test "an app whose backoff has reached the cap recovers unaided" {
    run -1 pm start 'test -e database && exec sleep 1000' --name api --exp-backoff-restart-delay 1h
    (($(instance_field api next_try) <= 15000))
    touch database
    wait_until -t 30 field_is api status online
}

@test "max_restarts ends in errored" {
    run -1 pm start false --name hopeless --max-restarts 3
    pm wait hopeless --status errored --timeout 20s
    field_is hopeless restarts 2
}

@test "delete during a crash loop leaves nothing" {
    run -1 pm start 'echo run >>runs; exit 1' --name loop -i 5 --exp-backoff-restart-delay 1
    pm delete loop
    runs=$(wc -l <runs)
    pm start 'sleep 1000' --name clock --min-uptime 300
    assert_equal "$(wc -l <runs)" "$runs"
    assert_equal "$(pm jlist | jq -c 'map(.name)')" '["clock"]'
}

@test "a double-forked setsid child with no environment survives neither stop nor crash" {
    pm start "$FIXTURES/escape.sh" --name hydra --min-uptime 50 -- first
    wait_until test -s first
    child=$(<first)
    rm first
    kill -KILL "$(instance_field hydra pid)"
    wait_until test -s first
    not alive "$child"
    pm start "$FIXTURES/escape.sh" --name bystander --min-uptime 50 -- other
    wait_until test -s other
    pm stop hydra
    not alive "$(<first)"
    alive "$(<other)"
}

@test "with treekill off, children are left alone" {
    pm start "$FIXTURES/escape.sh" --name parent --no-treekill --min-uptime 50 -- child
    wait_until test -s child
    pm stop parent
    alive "$(<child)"
    kill "$(<child)"
}

@test "a child that was left alone is logged on, through a daemon crash and an update" {
    mkfifo words
    pm start 'cat <>words & echo $! >child; exec sleep 1000' --name parent --no-treekill \
        --min-uptime 50 -o out
    wait_until test -s child
    pm delete parent
    crash_daemon
    echo crashed >words
    wait_until grep -qx crashed out
    pm update
    echo updated >words
    wait_until grep -qx updated out
    pipe=$(readlink "/proc/$(<child)/fd/1")
    kill "$(<child)"
    daemon_holds() { readlink "/proc/$(daemon_pid)"/fd/* | grep -qxF "$1"; }
    wait_until not daemon_holds "$pipe"
}

@test "memory and ports are those of the whole tree" {
    port=$(free_port)
    PORT=$port pm start "(setsid node '$FIXTURES/pid_server.js' &); sleep 1000; :" --name deep
    wait_until field_is deep 'ports[0]' "$port"
    (($(instance_field deep memory) > 20 * 1024 * 1024))
}

@test "an app that ignores every signal is killed, pm says so, and others do not wait" {
    pm start 'trap "" INT TERM HUP QUIT; touch up; while :; do sleep 1000; done' --name deaf \
        --kill-timeout 60s --min-uptime 50
    pm start 'sleep 1000' --name other --min-uptime 50
    wait_until test -e up
    background pm stop deaf
    wait_until field_is deaf status stopping
    pm restart other
    field_is deaf status stopping
    kill -KILL -- "-$(instance_field deaf pid)"
    wait_until field_is deaf status stopped

    rm up
    pm restart deaf --kill-timeout 100
    wait_until test -e up
    run -0 pm stop deaf
    assert_contains "$output" SIGKILL
}

@test "a background child, which ignores SIGINT, gets SIGTERM" {
    pm start 'sleep 1000 & echo $! >child; wait' --name shell --kill-timeout 100s --min-uptime 50
    wait_until test -s child
    pm stop shell
    not alive "$(<child)"
}

@test "an app that is itself stopped still runs its handler" {
    echo "process.on('SIGINT', () => process.exit(42)); setInterval(() => {}, 1e6); process.send('ready')" >app.js
    pm start app.js --wait-ready --kill-timeout 100s
    kill -STOP "$(instance_field app pid)"
    pm stop app
    field_is app exit_code 42
}

@test "an app that closes its output runs on, also through a takeover" {
    pm start 'exec <&- >&- 2>&- 3>&-; exec sleep 1000' --name mute --min-uptime 100
    pid=$(instance_field mute pid)
    pm update
    field_is mute pid "$pid"
    pm restart mute
}

@test "an app gets default signals, only its own descriptors and the caller's limit" {
    (trap '' USR1 && ulimit -Sn 500 && exec 9</dev/null && pm start sleep --min-uptime 50 -- 1000)
    pid=$(instance_field sleep pid)
    assert_equal "$(grep -cE '^Sig(Ign|Blk):\s0+$' "/proc/$pid/status")" 2
    assert_equal "$(cd "/proc/$pid/fd" && echo *)" '0 1 2'
    grep -qE '^Max open files +500 ' "/proc/$pid/limits"
}

@test "an app can restart itself and another" {
    pm start 'sleep 1000' --name other --min-uptime 50
    pm start 'test -e once || { touch once; pm restart other; pm restart self; }; sleep 1000' \
        --name self --no-wait
    wait_until field_is self restarts 1
    wait_until field_is self status online
    field_is other restarts 1
}

@test "garbage and a flood on the message channel harm nothing" {
    cat >noisy.sh <<'END'
#!/bin/sh
head -c 1M /dev/urandom >&3
head -c 1G /dev/zero >&3
printf '\n{"cmd":"NODE_CLUSTER","act":7}\n"ready"\n' >&3
exec sleep 1000
END
    pm ping
    daemon=$(daemon_pid)
    "$PM_PREFIX/bin/pm" start noisy.sh --wait-ready --listen-timeout 100s
    assert_equal "$(daemon_pid)" "$daemon"
    sanitized || (($(awk '/^VmHWM/ { print $2 }' "/proc/$daemon/status") < 16000))
}

@test "log and pid files are there when start returns, also for silent apps and with no wait" {
    pm start 'sleep 1000' --name first --no-wait
    pm start 'sleep 1000' --name many -i 100 --no-wait -s
    pm start true --name job --no-autorestart
    assert_equal "$(find "$PM_HOME/logs" -name '*.log' | wc -l)" 204
    assert_equal "$(find "$PM_HOME/pids" -size +0 -name '*.pid' | wc -l)" 101
}

@test "local trouble fails only that app, with the reason" {
    pm start 'sleep 1000' --name other --min-uptime 50
    run -1 pm start 'sleep 1000' --name unlogged -o /proc/none/out.log
    assert_contains "$output" /proc/none/out.log
    install -m 444 /dev/null "$PM_HOME/logs/locked-out.log"
    run -1 pm start 'sleep 1000' --name locked
    assert_contains "$output" 'locked-out.log: Permission denied'
    chmod 555 "$PM_HOME/logs"
    run -1 pm start 'sleep 1000' --name shut
    chmod 755 "$PM_HOME/logs"
    assert_contains "$output" 'shut-out.log: Permission denied'
    mkdir gone
    pm start 'sleep 1000' --name homeless --cwd gone --min-uptime 50
    rmdir gone
    kill "$(instance_field homeless pid)"
    wait_until field_is homeless 'reason | tostring | contains("gone")' true
    mkdir gone
    wait_until field_is homeless status online
    field_is other restarts 0
}

@test "with no descriptors left, the instances that max_instances promises run and pm still answers" {
    (ulimit -n 200 && pm ping)
    room=$(rpc ping | jq .result.max_instances)
    printf '#!/bin/sh\nexec sleep 1000\n' >nap.sh
    pm start nap.sh -i "$room" --min-uptime 50
    run -1 pm start nap.sh --name excess -i 30
    assert_contains "$output" 'no descriptors to spare'
    pm update
    field_is nap status online
    field_is nap restarts 0
}

@test "a failed fork fails that app, which recovers" {
    pm start 'sleep 1000' --name other --min-uptime 50
    prlimit --pid "$(daemon_pid)" --nproc=1:
    run -1 pm start 'sleep 1000' --name late --min-uptime 50
    assert_contains "$output" 'cannot create a process'
    prlimit --pid "$(daemon_pid)" --nproc="$(ulimit -Su):"
    wait_until field_is late status online
    field_is other restarts 0
}

@test "an idle daemon is never woken" {
    PORT=$(free_port) pm start "$FIXTURES/pid_server.js" -i 2
    pm start 'sleep 1000' --min-uptime 50
    files=("/proc/$(daemon_pid)/status" "/proc/$(keeper_pid)/status")
    quiet_for_two_seconds() {
        local before
        before=$(grep ctxt_switches "${files[@]}")
        sleep 2
        [[ $(grep ctxt_switches "${files[@]}") == "$before" ]]
    }
    wait_until quiet_for_two_seconds
}

@test "apps that crash without pause keep no other from starting" {
    pm start /bin/false --name crasher -i 100 --min-uptime 0 --no-wait -s || true
    wait_until field_is crasher 'restarts > 0' true
    timeout 20 pm start 'sleep 1000' --name nap -i 20 --min-uptime 50 -s
    pm delete all -s
}
