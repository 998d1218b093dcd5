#!/usr/bin/env bats
# The port of a plain Node app, which pm holds from one process to the next.

bats_load_library pm.bash

setup() {
    pm_setup
    PORT=$(free_port)
    URL=http://127.0.0.1:$PORT
    export PORT
}

get() {
    curl -sS -m 20 "$URL${1:-/}"
}

# Its arguments go to pm start. It does not listen while there is a file named "wait".
start_gated() {
    pm start "$FIXTURES/gated_server.js" --name web "$@"
}

pid_changed_from() {
    local pid
    pid=$(instance_field web pid)
    [[ $pid != "$1" && $pid -gt 0 ]]
}

# Ends the process, and returns once the next one is there but has not listened.
crash_into_wait() {
    local pid
    pid=$(instance_field web pid)
    touch wait
    kill -KILL "$pid"
    wait_until pid_changed_from "$pid"
}

is_held() {
    find "/proc/$(daemon_pid)/fd" -lname "socket:\[$(socket_inode)\]" | grep -q .
}

socket_inode() {
    awk -v port="$(printf ':%04X$' "$PORT")" '$2 ~ port && $4 == "0A" { print $10 }' /proc/net/tcp{,6}
}

@test "restart and reload refuse nobody, and two copies never run at once" {
    start_gated
    load_start "$URL/"
    pm restart web
    pm reload web
    load_stop
    assert_equal "$(paste -sd' ' runs)" "start stop start stop start"
    assert_equal "$(instance_field web 'ports[]')" "$PORT"
}

@test "an open request is finished before the signal, and the app can still close its server" {
    start_gated
    old=$(get)
    background get /slow >answer
    request=$!
    wait_until test -e asked
    background pm restart web
    restart=$!
    wait_until field_is web status stopping
    # A slow request keeps no other client waiting.
    assert_equal "$(get)" "$old"
    touch answer-now
    wait "$request" "$restart"
    assert_equal "$(cat answer)" "$old"
    assert_equal "$(cat closed)" "$PORT ok"
}

@test "after a crash a connection waits for the next process, through a new daemon too" {
    start_gated --min-uptime 1m
    wait_until is_held
    pm update
    crash_into_wait
    exec {client}<>"/dev/tcp/127.0.0.1/$PORT"
    printf 'GET / HTTP/1.0\r\n\r\n' >&"$client"
    daemon=$(daemon_pid)
    kill -KILL "$daemon"
    wait_until not alive "$daemon"
    wait_until daemon_pid
    field_is web status launching
    rm wait
    assert_equal "$(tail -n 1 <&"$client")" "$(instance_field web pid)"
    wait_until field_is web status online
}

@test "an idle kept-alive connection goes to the next process, through a new daemon too" {
    start_gated
    exec {client}<>"/dev/tcp/127.0.0.1/$PORT"
    printf 'HEAD / HTTP/1.1\r\nHost: a\r\n\r\n' >&"$client"
    read -r _ <&"$client"
    old=$(get)
    touch wait
    background pm restart web
    wait_until pid_changed_from "$old"
    pm update
    printf 'GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n' >&"$client"
    rm wait
    assert_equal "$(timeout 20 tail -n 1 <&"$client")" "$(instance_field web pid)"
}

@test "stop and delete free the port" {
    start_gated
    wait_until is_held
    pm stop web
    not port_open "$PORT"
    pm start web
    wait_until is_held
    pm delete web
    not port_open "$PORT"
}

@test "a port that nobody takes is closed after listen_timeout" {
    start_gated --listen-timeout 1500ms
    wait_until is_held
    crash_into_wait
    wait_until not port_open "$PORT"
    rm wait
    wait_until get
}

@test "a crash loop refuses clients" {
    start_gated --max-restarts 1000 --listen-timeout 10m
    wait_until is_held
    touch crash
    kill -KILL "$(get)"
    wait_until not port_open "$PORT"
}

@test "the app may move to another host, another port, a cluster or a relay" {
    start_gated
    wait_until is_held
    HOST=127.0.0.1 pm restart web --update-env
    assert_equal "$(instance_field web 'ports[]')" "127.0.0.1:$PORT"
    other=$(free_port)
    PORT=$other pm restart web --update-env
    wait_until not port_open "$PORT"
    pm restart web --update-env
    wait_until is_held
    pm restart web -i 1
    get
    pm restart web --exec-mode fork
    wait_until is_held
    pm restart web --listen "$PORT"
    get
    not grep EADDRINUSE "$PM_HOME"/logs/*
}

@test "a port that the app closes is free, and can be bound again at once" {
    start_gated
    wait_until is_held
    pid=$(get /rebind)
    wait_until test -e rebound
    assert_equal "$(get)" "$pid"
    wait_until is_held
    get /close
    wait_until not port_open "$PORT"
    field_is web pid "$pid"
}

@test "each fork instance keeps its own port" {
    other=$(free_port)
    echo "process.env.PORT = [$PORT, $other][process.env.NODE_APP_INSTANCE];
        require('$FIXTURES/pid_server.js');" >app.js
    pm start app.js -i 2 --exec-mode fork
    load_start "$URL/"
    load_start "http://127.0.0.1:$other/"
    pm restart app
    load_stop
}

@test "the app and its children see a plain node, and it exits when it has nothing to do" {
    cat >app.js <<'END'
const view = () => JSON.stringify([process.execArgv, Object.keys(process.env).filter((name) => /^PM_(AGENT|HELD)/.test(name)),
    require.main === module, require('cluster').isWorker, Object.keys(require.cache).length]);
console.log(view());
if (!process.argv[2]) {
    const server = require('net').createServer().listen(process.env.PORT);
    console.log(server.address().port);
    require('child_process').fork(__filename, ['child']).on('exit', () => server.close());
}
END
    pm start app.js --no-autorestart
    wait_until field_is app status stopped
    view='[[],[],true,false,1]'
    assert_equal "$(paste -sd' ' "$PM_HOME"/logs/app-out*.log)" "$view $PORT $view"
}

@test "an app that uses cluster itself works as before" {
    write_app() {
        echo "$1 require('$FIXTURES/pid_server.js');" >app.js
    }
    write_app ''
    pm start app.js
    wait_until is_held
    write_app "const cluster = require('cluster'); if (cluster.isPrimary) cluster.fork(); else"
    pm restart app
    wait_until get
    [[ $(get) != "$(instance_field app pid)" ]]
    not is_held
    pm restart app
    wait_until get
    not grep . "$PM_HOME"/logs/app-err*.log
}

@test "agent = false leaves the app untouched" {
    echo '{"name": "web", "script": "'"$FIXTURES"'/pid_server.js", "agent": false}' >apps.json
    pm start apps.json
    pid=$(get)
    not grep -q -e --require "/proc/$pid/cmdline"
    not is_held
}

@test "an app under the permission model starts, plain or as a cluster" {
    flags=--permission
    node $flags -v || flags=--experimental-permission
    node $flags -v || skip "needs a Node with the permission model"
    if node --allow-net -v; then flags+=" --allow-net"; fi
    cp "$FIXTURES/pid_server.js" app.js
    pm start app.js --node-args "$flags --allow-fs-read=$SCRATCH"
    wait_until is_held
    pm restart app
    get
    pm delete app
    NODE_OPTIONS="$flags --allow-fs-read=$SCRATCH" pm start app.js -i 2
    get
}

@test "worker ids count from 1 and are never used twice" {
    echo "require('fs').appendFileSync('ids', require('cluster').worker.id + require('os').EOL);
        require('$FIXTURES/pid_server.js');" >app.js
    pm start app.js -i 2 --min-uptime 100ms
    pm update
    pm reload app
    assert_equal "$(sort ids | paste -sd' ')" "1 2 3 4"
}
