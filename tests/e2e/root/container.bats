#!/usr/bin/env bats
# pm runtime as PID 1 of a PID namespace.

bats_load_library pm.bash

setup() {
    require_root
    unshare --mount --pid --fork true || skip "needs namespaces"
    pm_setup
    PORT=$(free_port)
    export PORT
}

teardown() {
    if [[ -n ${init:-} ]] && alive "$container"; then kill -KILL "$init"; fi
    pm_teardown
}

CONTAIN=(unshare --mount --pid --kill-child --mount-proc)

# start_container COMMAND...: sets $init, its PID 1, and $container, which exits as that does.
start_container() {
    background "${CONTAIN[@]}" "$@" >"$TEST_ROOT/out" 2>"$TEST_ROOT/err"
    container=$!
    init=$(wait_until pgrep -P $container)
}

beside() {
    nsenter --target "$init" --mount --pid "$@"
}

@test "SIGTERM lets a request finish and exits 0, with the app's output on stdout and stderr" {
    cat >app.js <<'EOF'
console.log('to stdout');
console.error('to stderr');
require('http').createServer((request, response) => {
    console.log('asked');
    setTimeout(() => response.end('answered'), 1000);
}).listen(process.env.PORT);
EOF
    start_container pm runtime app.js -i 2
    wait_until port_open "$PORT"
    background curl -sS -o answer "http://127.0.0.1:$PORT/"
    client=$!
    wait_until grep -q asked "$TEST_ROOT/out"
    kill -TERM "$init"
    wait "$container"
    wait "$client"
    assert_equal "$(cat answer)" answered
    grep -qx 'to stdout' "$TEST_ROOT/out"
    grep -qx 'to stderr' "$TEST_ROOT/err"
}

@test "orphans are reaped, also those that no app left" {
    start_container "$PM_PREFIX/libexec/pm/pm2-bin/pm2-runtime" "$FIXTURES/pid_server.js"
    wait_until port_open "$PORT"
    orphan=$(beside sh -c 'sleep 0.1 & echo $!')
    wait_until not beside test -e "/proc/$orphan"
}

@test "a job's exit code is the container's" {
    echo 'echo last words; exit 7' >job.sh
    run -7 "${CONTAIN[@]}" pm runtime job.sh --no-autorestart
    assert_contains "$output" "last words"
    echo 'exit 0' >job.sh
    "${CONTAIN[@]}" pm runtime job.sh --no-autorestart
}

@test "an app that gives up, or is missing, ends the container with a failure" {
    echo 'exit 3' >crash.sh
    run ! "${CONTAIN[@]}" pm runtime crash.sh --max-restarts 2
    run ! "${CONTAIN[@]}" pm runtime missing.js
    assert_contains "$output" missing.js
}

@test "on a read-only root it serves, and list, reload and a daemon's crash work beside it" {
    cat >read-only.sh <<'EOF'
mount --bind "$TEST_ROOT/reports" "$TEST_ROOT/reports"
for folder in / "$(findmnt -n -o TARGET --target "$TEST_ROOT")" /dev/shm; do
    mount -o remount,bind,ro "$folder"
done
exec "$@"
EOF
    start_container sh -e read-only.sh pm runtime "$FIXTURES/pid_server.js" --name web -i 2 \
        --min-uptime 100
    wait_until port_open "$PORT"
    not beside touch "$TEST_ROOT/file"
    beside pm wait web
    before=$(beside pm pid web)
    load_start "http://127.0.0.1:$PORT/"
    beside pm reload web
    after=$(beside pm pid web)
    beside kill -KILL "$(beside pm ping --json | jq .pid)"
    assert_equal "$(beside pm pid web)" "$after"
    load_stop
    [[ $after != "$before" && ! -e $PM_HOME ]]
    kill -TERM "$init"
    wait "$container"
}

@test "instances: max follows the CPU affinity" {
    cpu=$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
    start_container taskset -c "$cpu" pm runtime "$FIXTURES/pid_server.js" -i max
    wait_until port_open "$PORT"
    assert_equal "$(beside pm jlist | jq length)" 1
}
