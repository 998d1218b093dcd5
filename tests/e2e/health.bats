#!/usr/bin/env bats

bats_load_library pm.bash
bats_load_library history.bash

# start_web SETTINGS CHECK: both are JSON objects, and the check is made quick.
start_web() {
    jq -n --arg script "$FIXTURES/health_server.js" \
        "{name: \"web\", script: \$script, health_check: ({interval: 100, retries: 2} + $2)} + $1" |
        start_apps
}

# The first of two instances falls ill under load. The argument is the scheme.
only_the_sick_one_is_replaced() {
    local sick well
    { read -r sick && read -r well; } < <(instance_field web pid)
    test -e "checked.$sick"
    test -e "checked.$well"
    field_is web health healthy
    load_start "$1://127.0.0.1:$port/" --new-connections
    touch "sick.$sick"
    wait_until replaced web "$sick"
    load_stop
    alive "$well"
    history_has web '^unhealthy: .*503'
}

@test "behind a shared port each instance is checked, and a failing one is replaced" {
    port=$(free_port)
    start_web "{instances: 2, port: $port}" "{url: \"http://localhost:$port/health\"}"
    only_the_sick_one_is_replaced http
}

@test "the same behind the relay, and after a daemon crash" {
    port=$(free_port)
    start_web "{instances: 2, exec_mode: \"fork\", listen: $port}" '{url: "/health"}'
    crash_daemon
    only_the_sick_one_is_replaced http
}

@test "the same over HTTPS" {
    make_certificate
    port=$(free_port)
    start_web "{instances: 2, port: $port}" "{url: \"https://localhost:$port/health\"}"
    only_the_sick_one_is_replaced https
}

@test "an HTTPS check of a plain server says that TLS failed" {
    port=$(free_port)
    run -1 start_web "{port: $port, listen_timeout: 3000}" "{url: \"https://127.0.0.1:$port/\"}"
    assert_contains "$output" 'TLS failed: '
}

@test "a command check that fails is reported with its last error line, however much it prints" {
    cat >check.sh <<'SH'
{ seq 100000; printf 'no \033[31mdatabase\n\n'; } >&2
exit 7
SH
    run -1 start_web '{script: "sleep 600", listen_timeout: 2000}' '{command: "sh check.sh"}'
    [[ $output == *'code 7: no '*database* && $output != *$'\e'* ]]
    not grep -q $'\e' "$PM_HOME/pm.log"
}

@test "a failing instance gets no new connections, even when its successor fails too" {
    port=$(free_port)
    start_web "{instances: 2, port: $port}" '{url: "/health"}'
    { read -r sick && read -r well; } < <(instance_field web pid)
    touch broken "sick.$sick"
    wait_until history_has web '^unhealthy'
    run -0 load_run "http://127.0.0.1:$port/" --new-connections --requests 100
    assert_equal "$(jq -c '[.failed, (.pids | keys)]' <<<"$output")" "[0,[\"$well\"]]"
    rm broken
}

@test "a path alone finds the port of an instance that binds it itself" {
    start_web "{port: $(free_port)}" '{url: "/health"}'
    pid=$(instance_field web pid)
    touch "sick.$pid"
    wait_until replaced web "$pid"
}

@test "start fails with the check's complaint" {
    touch broken
    run -1 start_web "{port: $(free_port), listen_timeout: 1000}" '{url: "/health"}'
    assert_contains "$output" 503
    not field_is web status online
}

@test "a reload into code that fails its check keeps the old instances and loses nothing" {
    port=$(free_port)
    start_web "{instances: 2, port: $port, listen_timeout: 2000}" '{url: "/health"}'
    before=$(instance_field web pid)
    load_start "http://127.0.0.1:$port/" --new-connections
    touch broken
    run -1 pm reload web
    assert_contains "$output" 503
    load_stop
    assert_equal "$(jq -r '.pids | keys[]' <<<"$LOAD_REPORT")" "$(sort <<<"$before")"
    assert_equal "$(instance_field web pid)" "$before"
}

@test "a TCP check gates readiness and notices a closed port" {
    port=$(free_port)
    cat >app.js <<'JS'
const server = require('node:net').createServer((socket) => socket.on('error', () => {}).end());
setTimeout(() => server.listen(process.env.PORT), 400);
process.on('SIGUSR2', () => server.close());
setInterval(() => {}, 1000);
JS
    start_web "{script: \"app.js\", port: $port}" "{tcp: \"$port\"}"
    port_open "$port"
    pid=$(instance_field web pid)
    kill -USR2 "$pid"
    wait_until replaced web "$pid"
    history_has web '^unhealthy: .*refused'
}

@test "a command check has the instance's folder and variables, and is killed when it hangs" {
    cat >check.sh <<'SH'
echo "$FLAVOUR $NODE_APP_INSTANCE" >>seen
[ ! -e hang ] || { sleep 600 & echo $! >>hung; wait; }
SH
    start_web '{script: "sleep 600", env: {FLAVOUR: "mint"}}' '{command: "sh check.sh", timeout: 500}'
    assert_equal "$(head -1 seen)" 'mint 0'
    pid=$(instance_field web pid)
    touch hang
    wait_until history_has web '^unhealthy'
    rm hang
    wait_until replaced web "$pid"
    not alive "$(head -1 hung)"
}

@test "failures that are not in a row do not count, and checks end with the app" {
    echo "echo >>runs; [ \$((\$(wc -l <runs) % 2)) = 1 ]" >check.sh
    start_web '{script: "sleep 600"}' '{command: "sh check.sh"}'
    wait_until has_at_least runs 7
    field_is web restarts 0
    pm stop web
    field_is web health null
}

@test "max_loop_stall replaces only an instance that stays blocked" {
    port=$(free_port)
    start_web "{port: $port, max_loop_stall: 1000, kill_timeout: 300, drain_timeout: 300,
                health_check: null}" '{}'
    pid=$(instance_field web pid)
    assert_equal "$(curl -s "http://127.0.0.1:$port/block?ms=200")" "$pid"
    background curl -s "http://127.0.0.1:$port/block?ms=600000"
    wait_until replaced web "$pid"
    history_has web 'blocked|stall'
    field_is web restarts 1
}

@test "max_memory_restart counts a wrapper's children" {
    cat >grow.js <<'JS'
let kept;
setInterval(() => {
    if (require('node:fs').existsSync(`grow.${process.ppid}`)) kept ??= Buffer.alloc(3e8, 1);
}, 20);
JS
    echo 'node grow.js; exit' >wrapper.sh
    start_apps <<<'{"name": "big", "script": "wrapper.sh", "max_memory_restart": "200M"}'
    pid=$(instance_field big pid)
    touch "grow.$pid"
    wait_until replaced big "$pid"
    history_has big 'memory'
    field_is big restarts 1
}

@test "max_memory_restart reloads where it can" {
    port=$(free_port)
    cat >app.js <<JS
require('$FIXTURES/health_server.js');
process.on('SIGUSR2', () => (globalThis.kept = Buffer.alloc(3e8, 1)));
JS
    start_apps <<<"{\"name\": \"web\", \"script\": \"app.js\", \"instances\": 1, \"port\": $port,
                    \"max_memory_restart\": \"200M\"}"
    pid=$(instance_field web pid)
    load_start "http://127.0.0.1:$port/"
    kill -USR2 "$pid"
    wait_until replaced web "$pid"
    load_stop
}

@test "host names are looked up, and a silent name server holds up nothing else" {
    unshare -Urnm ip link set lo up || skip "needs user namespaces and ip"
    echo 'nameserver 127.0.0.1' >resolv.conf
    cat >inside.sh <<'SH'
trap 'pm kill' EXIT
ip link set lo up
mount --bind resolv.conf /etc/resolv.conf
pm start "$FIXTURES/dns_server.js"
pm start 'sleep 600' --name silent --health-check silent.test:80 --no-wait
PORT=80 pm start "$FIXTURES/health_server.js" --name web --health-check http://app.test/health
pm start 'sleep 600' --name unknown --health-check unknown.test:80 --listen-timeout 600
SH
    run -1 unshare -Urnm sh -e inside.sh
    assert_contains "$output" 'started web'
    assert_contains "$output" 'cannot look up unknown.test'
}

@test "another program's answer does not make a booting app healthy" {
    port=$(free_port)
    PORT=$port pm start "$FIXTURES/health_server.js" --name other --min-uptime 5s
    run -1 pm start 'sleep 0.5; exit 1' --name doomed --min-uptime 5s \
        --health-check "http://localhost:$port/health"
}

@test "an app on a Unix socket is checked there" {
    PORT=$SCRATCH/web.sock pm start "$FIXTURES/health_server.js" --name web --health-check /health
    field_is web health healthy
}

@test "failures in a row are counted on by the next daemon" {
    cat >check.sh <<'SH'
[ -e sick ] || exit 0
[ -e failed ] || { touch failed; exit 1; }
until [ -e go ]; do touch waiting; sleep 0.02; done
echo >>"failed.$pm_pid"
exit 1
SH
    start_web '{script: "sleep 600"}' '{command: "sh check.sh", timeout: 60000}'
    pid=$(instance_field web pid)
    touch sick
    wait_until test -e waiting
    crash_daemon
    field_is web health unhealthy
    touch go
    wait_until history_has web '^unhealthy'
    assert_equal "$(wc -l <"failed.$pid")" 1
}

@test "a command check has the app's limits and priority, and none of the daemon's variables" {
    DAEMON_SECRET=1 pmd --detach
    # shellcheck disable=SC2016
    start_web '{script: "sleep 600", rlimits: {nofile: 123}, nice: 19}' \
        '{command: "echo $(ulimit -n) $(nice) ${DAEMON_SECRET-none} >>seen"}'
    assert_equal "$(head -1 seen)" '123 19 none'
}
