#!/usr/bin/env bats
# Reloading, stopping and scaling down without losing a request.
bats_load_library pm.bash
bats_load_library history.bash

setup() {
    pm_setup
    PORT=$(free_port)
    export PORT URL=http://127.0.0.1:$PORT
}

# release FILE WORD [CODE]: a server that answers with its pid and that word.
release() {
    cat >"$1" <<END
const server = require('http').createServer((request, response) => {
    if (request.url === '/hold') console.log('holding');
    const poll = setInterval(() => {
        if (request.url === '/hold' && !require('fs').existsSync('$SCRATCH/answer')) return;
        clearInterval(poll);
        response.end(process.pid + ' $2');
    }, 1);
}).listen(process.env.PORT);
${3:-}
END
}

start_app() {
    pm start "${@:-app.js}" --name app -i "${INSTANCES:-2}" --min-uptime 400 --merge-logs
    wait_until field_is app 'ports[0]' "$PORT"
}

logged() {
    grep -qs "$1" "$PM_HOME/logs/app-out.log"
}

process_count() {
    grep -lsaF -f <(echo "$SCRATCH/app.js") /proc/[0-9]*/cmdline | wc -l
}

process_count_is() {
    (($(process_count) == $1))
}

@test "no request fails, with keep-alive, new connections and slow requests" {
    INSTANCES=4 start_app "$FIXTURES/pid_server.js"
    before=$(instance_field app pid)
    load_start "$URL/" --clients 8 --pause 0
    load_start "$URL/" --new-connections
    load_start "$URL/slow?ms=700"
    pm reload app
    pm reload app --parallel 4
    pm scale app 2
    load_stop
    field_is app restarts 2
    assert_equal "$(instance_field app index | xargs)" '0 1'
    for pid in $before; do not alive "$pid"; done
}

@test "stop lets a request finish, then the app's own handler closes its server" {
    release app.js one "process.on('SIGINT', () => server.close((error) => console.log('closed', error)));"
    start_app
    curl -sf "$URL/hold" >held 3>&- &
    request=$!
    wait_until logged holding
    background pm stop app
    wait_until not port_open "$PORT"
    touch answer
    wait "$request"
    assert_contains "$(<held)" one
    pm wait app --status stopped
    field_is app exit_code 0
    assert_equal "$(grep -c 'closed undefined' "$PM_HOME/logs/app-out.log")" 2
}

@test "stop lets a request finish in an app with no handler" {
    release app.js one
    start_app
    curl -sf "$URL/hold" >held 3>&- &
    request=$!
    wait_until logged holding
    background pm stop app
    wait_until not field_is app 'status == "stopped"' false
    touch answer
    wait "$request"
}

@test "idle and upgraded sockets do not make it wait" {
    release app.js one "server.keepAliveTimeout = 0;
        server.on('upgrade', (request, socket) => { socket.write('HTTP/1.1 101 OK\r\n\r\n'); console.log('upgraded'); });
        process.on('SIGINT', () => server.close(() => process.exit(0)));"
    INSTANCES=1 start_app app.js --drain-timeout 10m --kill-timeout 10m
    exec 5<>"/dev/tcp/127.0.0.1/$PORT" 6<>"/dev/tcp/127.0.0.1/$PORT" 7<>"/dev/tcp/127.0.0.1/$PORT"
    printf 'GET / HTTP/1.1\r\nHost: x\r\n\r\n' >&5
    printf 'GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n' >&6
    wait_until logged upgraded
    timeout 60 pm reload app
}

@test "broken code leaves the old instances serving, and its error is shown" {
    release app.js one
    start_app
    before=$(instance_field app pid)
    load_start "$URL/"
    echo 'throw new Error("typo in the release")' >app.js
    run -1 pm reload app
    assert_contains "$output" 'typo in the release'
    release app.js two "server.on('listening', () => setTimeout(() => { console.error('no build'); process.exit(1); }, 100));"
    run -1 pm reload app --min-uptime 5s
    assert_contains "$output" 'no build'
    echo 'setInterval(() => {}, 1000)' >app.js
    run -1 pm reload app --listen-timeout 1s
    assert_contains "$output" 'did not listen'
    load_stop
    assert_equal "$(jq -r '.pids | keys[]' <<<"$LOAD_REPORT" | grep -vxFf <(echo "$before"))" ''
    assert_equal "$(instance_field app pid)" "$before"
    field_is app settings.listen_timeout null
    assert_equal "$(process_count)" 2
}

# assert_failure_survived INDEX: of three instances, the new code fails only in that one.
assert_failure_survived() {
    local before
    release app.js one
    INSTANCES=3 start_app
    before=$(instance_field app pid)
    load_start "$URL/" --clients 2
    load_start "$URL/" --clients 2 --new-connections
    release app.js two "if (process.env.NODE_APP_INSTANCE === '$1') throw new Error('no ' + 'licence');"
    run -1 pm reload app --parallel 1
    assert_contains "$output" 'no licence'
    wait_until process_count_is 3
    load_stop
    field_is app status online
    assert_equal "$(instance_field app index | xargs)" '0 1 2'
    assert_equal "$(instance_field app pid | tail -n +$(($1 + 1)))" "$(tail -n +$(($1 + 1)) <<<"$before")"
    wait_until every_instance_answers
    release app.js three
    pm reload app
    assert_contains "$(curl -s "$URL/")" three
}

every_instance_answers() {
    [[ $(load_run "$URL/" --new-connections --requests 40 | jq -r '.pids | keys[]' | sort) == \
        "$(instance_field app pid | sort)" ]]
}

@test "when a middle successor fails, the instances not yet replaced keep serving" {
    assert_failure_survived 1
}

@test "when the last successor fails, the instance that it was to replace keeps serving" {
    assert_failure_survived 2
}

@test "a switched current symlink is followed" {
    mkdir one two
    release one/app.js one
    release two/app.js two
    ln -s one current
    cd current
    start_app
    ln -sfn two "$SCRATCH/current"
    pm reload app
    assert_contains "$(curl -s "$URL/")" two
}

@test "overlapping reloads leave no extra instance" {
    release app.js one
    INSTANCES=3 start_app
    load_start "$URL/"
    pids=()
    for _ in 1 2 3; do
        pm reload app 3>&- &
        pids+=($!)
    done
    wait_until not field_is app restarts 0
    pm reload app
    for pid in "${pids[@]}"; do wait "$pid"; done
    load_stop
    assert_equal "$(process_count)" 3
}

@test "a stop in mid-reload ends the new instance too, and the reload says so" {
    release app.js one
    start_app
    pm reload app --min-uptime 5s 2>errors 3>&- &
    reload=$!
    wait_until process_count_is 3
    pm stop app
    assert_equal "$(process_count)" 0
    not wait "$reload"
    assert_contains "$(<errors)" 'pm stop'
}

@test "a reload that can only be a restart says so, and names the setting" {
    release app.js one
    pm start app.js --min-uptime 5s
    run -0 pm reload app
    assert_contains "$output" 'restarted, not reloaded'
    assert_contains "$output" instances
    run -0 pm reload app -i 2
    field_is app mode cluster
    wait_until field_is app 'ports[0]' "$PORT"
}

# reply_outlasts_reload SERVER REQUEST: the reply is finished only after the command has returned.
reply_outlasts_reload() {
    cat >app.js <<END
function reply(out) {
    out.write('begun\n');
    const poll = setInterval(() => {
        if (require('fs').existsSync('finish')) clearInterval(poll), out.end('finished\n');
    }, 10);
}
$1.listen(process.env.PORT);
END
    INSTANCES=1 start_app app.js --drain-timeout 10m
    old=$(instance_field app pid)
    exec 5<>"/dev/tcp/127.0.0.1/$PORT"
    printf %b "$2" >&5
    background socat -u FD:5 CREATE:reply
    wait_until grep -q begun reply
    timeout 60 pm reload app
    crash_daemon
    touch finish
    wait_until grep -q finished reply
}

@test "an event stream outlasts a reload, and does not make it wait" {
    reply_outlasts_reload "require('http').createServer((request, response) =>
        reply(response.writeHead(200, { 'Content-Type': 'text/event-stream' })))" \
        'GET / HTTP/1.1\r\nHost: x\r\n\r\n'
    wait_until not alive "$old"
}

@test "a long reply on plain TCP outlasts a reload, and does not make it wait" {
    reply_outlasts_reload "require('net').createServer((socket) => socket.once('data', () => reply(socket)))" work
}

@test "connections that cannot move lose nothing, though the app asks for keep-alive and blocks" {
    cat >app.js <<'END'
setInterval(() => require('fs').stat('.', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50)), 150).unref();
require('http').createServer((request, response) => {
    response.writeHead(200, { Connection: 'keep-alive' }).end(`${process.pid}\n`);
}).listen(process.env.PORT);
END
    INSTANCES=1 start_app app.js --balance connection --drain-timeout 10m
    load_start "$URL/"
    timeout 60 pm reload app
    load_stop
}
