#!/usr/bin/env bats
# The message channel, when an app writes to it without end.
bats_load_library pm.bash

@test "a flood on the message channel does not hold up other apps, and costs bounded memory" {
    port=$(free_port)
    PORT=$port pm start "$FIXTURES/pid_server.js" --name web -i 1 --min-uptime 5s
    daemon=$(daemon_pid)
    # Short, long and routed messages, and one that is owed an answer, which is never read.
    {
        yes 1 | head -5000
        yes '{"cmd":"NODE_CLUSTER","act":"none"}' | head -5000
        yes '{"cmd":"NODE_HANDLE"}' | head -5000
        printf '"%0900000d"\n' 0
    } >messages
    cat >noisy.sh <<'END'
#!/bin/sh
echo '"ready"' >&3
while cat messages >&3; do echo >>rounds; done
END
    touch rounds
    pm start noisy.sh --wait-ready
    rounds_reach() { (($(wc -l <rounds) >= $1)); }
    load_start "http://127.0.0.1:$port/" --new-connections --timeout 5000
    # By then the unread answers have filled the queue.
    wait_until -t 60 rounds_reach $(($(wc -l <rounds) + 50))
    load_stop
    load_run "http://127.0.0.1:$port/" --new-connections --requests 50 | jq -e '.ok >= 50 and .failed == 0'
    field_is noisy status online
    field_is noisy restarts 0
    assert_equal "$(daemon_pid)" "$daemon"
    sanitized || (($(awk '/^VmHWM/ { print $2 }' "/proc/$daemon/status") < 16000))
    spooled=$(find "/proc/$daemon/fd" -lname '*pm-spool*' -exec stat -Lc %s {} + 2>/dev/null | sort -n | tail -1)
    ((spooled > 3 << 20 && spooled <= 4 << 20))
}

@test "a message that is half read when the daemon is killed, and again at an update, still arrives" {
    cat >app.sh <<'END'
#!/bin/sh
printf '"re' >&3
read -r _ <go
printf 'ady"\n' >&3
exec sleep 600
END
    mkfifo go
    pm start app.sh --wait-ready --listen-timeout 100s --no-wait
    has_spool() { find "/proc/$(daemon_pid)/fd" -lname '*pm-spool*' | grep -q .; }
    wait_until has_spool
    kill -KILL "$(daemon_pid)"
    pm update
    field_is app status launching
    echo >go
    wait_until field_is app status online
    field_is app restarts 0
}
