#!/usr/bin/env bats
# The daemon as Node's cluster primary.
bats_load_library pm.bash

# answering URL [OPTIONS]: the sorted pids that answer 24 new connections.
answering() {
    load_run "$@" --new-connections --clients 1 --requests 24 --pause 5 | tee /dev/stderr |
        jq -r 'select(.failed == 0) | .pids | keys[]' | sort
}

pids() {
    instance_field "$1" pid | sort
}

ports_of() {
    instance_field "$1" 'ports | sort | join(" ")' | sort -u
}

has_two_ports() {
    [[ $(ports_of "$1") =~ ^[^\ ]+\ [^\ ]+$ && $(ports_of "$1" | wc -l) == 1 ]]
}

@test "an unchanged Express app answers from four instances, and stop frees the port" {
    use_node_modules
    port=$(free_port)
    echo "require('express')().get('/', (q, r) => r.send(String(process.pid))).listen($port)" >app.js
    pm start app.js -i 4 --min-uptime 5s
    assert_equal "$(answering "http://127.0.0.1:$port/")" "$(pids app)"
    assert_equal "$(ports_of app)" "$port"
    kill -KILL "$(pids app | head -1)"
    wait_until field_is app 'ports[0]' "$port"
    wait_until not field_is app restarts 0
    pm wait app
    assert_equal "$(answering "http://127.0.0.1:$port/")" "$(pids app)"
    pm stop app
    not port_open "$port"
}

@test "64 connections are spread evenly" {
    port=$(free_port)
    PORT=$port pm start "$FIXTURES/pid_server.js" -i 4 --min-uptime 5s
    load_run "http://127.0.0.1:$port/" --new-connections --clients 1 --requests 64 --pause 5 |
        tee /dev/stderr | jq -e '.ok == 64 and ([.pids[]] | length == 4 and max <= 24)'
}

@test "IPv4, IPv6 and listen(0) twice are each shared" {
    cat >app.js <<'END'
const serve = (...where) => require('http').createServer((q, r) => r.end(`${process.pid}`)).listen(...where);
serve(0, process.argv[2]);
serve(0, process.argv[2]);
END
    hosts=(127.0.0.1)
    grep -qs '^0\{31\}1 ' /proc/net/if_inet6 && hosts+=(::1)
    for host in "${hosts[@]}"; do
        pm start app.js -i 2 --min-uptime 5s -- "$host"
        wait_until has_two_ports app
        for address in $(ports_of app); do
            assert_equal "$(curl -gs "http://$address/" "http://$address/" -H 'Connection: close' -w '\n' \
                "http://$address/" "http://$address/" | sort -u)" "$(pids app)"
        done
        pm delete app
    done
}

@test "a Unix socket is shared, also by an app that deletes it first, and removed at stop" {
    cat >app.js <<'END'
require('fs').rmSync('web.sock', { force: true });
require('http').createServer((q, r) => r.end(`${process.pid}`)).listen('web.sock');
END
    pm start app.js --min-uptime 5s -i 1
    pm scale app 2
    assert_equal "$(answering http://localhost/ --socket web.sock)" "$(pids app)"
    pm stop app
    [[ ! -e web.sock ]]
}

@test "a socket file has the app's umask and mode, whatever the daemon's" {
    (umask 077 && pm ping)
    cat >app.js <<'END'
require('net').createServer().listen('plain.sock', () =>
    require('net').createServer().listen({ path: 'open.sock', writableAll: true }));
END
    pm start app.js -i 2 --umask 027 --min-uptime 5s
    wait_until has_two_ports app
    assert_equal "$(stat -c %a plain.sock open.sock | xargs)" '750 772'
}

@test "workers that ask for 50 sockets at once each get all of them, the same ones" {
    echo "for (let i = 0; i < 50; i++) require('net').createServer().listen(i + '.sock')" >app.js
    pm start app.js -i 2 --min-uptime 5s
    wait_until field_is app 'ports | length' 50
    assert_equal "$(ports_of app | wc -l)" 1
    field_is app restarts 0
    pm stop app
    assert_equal "$(ls)" app.js
}

@test "UDP is shared" {
    port=$(free_port)
    cat >app.js <<END
const socket = require('dgram').createSocket('udp4');
socket.on('message', (text, from) => socket.send(\`\${process.pid}\n\`, from.port, from.address));
socket.bind($port, '127.0.0.1');
END
    pm start app.js -i 2 --min-uptime 5s
    assert_equal "$(ports_of app)" "127.0.0.1:$port/udp"
    ask() { echo hello | socat -t 0.2 - "UDP:127.0.0.1:$port" | grep -qxF "$1"; }
    for index in 0 1; do
        pm stop app
        pm start "$index"
        wait_until ask "$(instance_field app pid | grep -v null)"
    done
}

@test "a TLS session from one instance is resumed by the others" {
    port=$(free_port)
    make_certificate
    cat >app.js <<END
const read = require('fs').readFileSync;
require('https').createServer({ key: read('key.pem'), cert: read('cert.pem') },
    (q, r) => r.end(\`\${process.pid} \${q.socket.isSessionReused()}\n\`)).listen($port);
END
    cat >client.js <<END
const https = require('https');
const agent = new https.Agent({ keepAlive: false, rejectUnauthorized: false });
const get = (left) => left && https.get({ port: $port, host: '127.0.0.1', agent }, (response) =>
    response.on('data', (text) => process.stdout.write(text)).on('end', () => get(left - 1)));
get(13);
END
    pm start app.js -i 3 --min-uptime 5s
    assert_equal "$(node client.js | tail -n +2 | sort -u)" "$(pids app | sed 's/$/ true/')"
}

@test "a port in use is an ordinary EADDRINUSE, and its owner is untouched" {
    PORT=$(free_port)
    export PORT
    pm start "$FIXTURES/pid_server.js" --name first -i 1 --min-uptime 5s
    run -1 pm start "$FIXTURES/pid_server.js" --name second -i 2 --min-uptime 5s
    assert_contains "$output" EADDRINUSE
    run -1 pm start "$FIXTURES/pid_server.js" --name third --min-uptime 5s
    assert_contains "$output" 'its port is in use'
    assert_equal "$(answering "http://127.0.0.1:$PORT/")" "$(pids first)"
}

@test "instances that cannot share a port are refused, not retried for ever" {
    PORT=$(free_port) pm start "$FIXTURES/pid_server.js" --name plain --min-uptime 5s
    run -1 pm scale plain 2
    assert_contains "$output" 'For instances to share one'
    assert_equal "$(instance_field plain status | xargs)" 'online errored'
}

@test "ready ends the wait in both modes, and gates connections" {
    port=$(free_port)
    cat >app.js <<END
require('http').createServer((q, r) => r.end(\`\${process.pid}\`)).listen($port);
const poll = setInterval(() => {
    if (!require('fs').existsSync('go' + process.env.NODE_APP_INSTANCE)) return;
    clearInterval(poll);
    process.send('ready');
}, 10);
END
    touch go0
    pm start app.js --wait-ready
    pm delete app
    pm start app.js --wait-ready -i 2 --no-wait
    wait_until field_is app 'ports[0]' "$port"
    pm wait 0
    assert_equal "$(answering "http://127.0.0.1:$port/")" "$(instance_field app pid | head -1)"
    touch go1
    pm wait app
}

@test "an app that never says ready but listens counts, with a warning" {
    PORT=$(free_port) run -0 pm start "$FIXTURES/pid_server.js" -i 1 --wait-ready --listen-timeout 5s
    assert_contains "$output" "never sent 'ready'"
}

@test "an app that uses cluster and fork itself runs normally without -i" {
    port=$(free_port)
    cat >app.js <<END
const cluster = require('cluster');
if (process.argv[2]) process.send('from the child');
else if (cluster.isPrimary) {
    require('child_process').fork(__filename, ['child']).on('message', console.log);
    cluster.fork();
} else require('http').createServer((q, r) => r.end('worker')).listen($port);
END
    pm start app.js --min-uptime 5s
    wait_until curl -sf "http://127.0.0.1:$port/"
    wait_until grep -q 'from the child' "$(instance_field app out_log)"
    pm stop app
    not port_open "$port"
}

@test "a worker sees a plain node app.js, and a job with -i finishes" {
    cat >job.js <<'END'
const { Worker, isMainThread } = require('worker_threads');
if (isMainThread) new Worker(__filename).on('exit', (code) => console.log(JSON.stringify([
    require.main === module, process.argv.slice(1), process.execArgv, process.listenerCount('SIGINT'), code])));
END
    pm start job.js -i 2 --no-autorestart --merge-logs --min-uptime 5s --node-args=--no-warnings -- x
    pm wait job --status stopped
    field_is job exit_code 0
    assert_equal "$(sort -u "$(instance_field job out_log | head -1)")" \
        "[true,[\"$SCRATCH/job.js\",\"x\"],[\"--no-warnings\"],0,0]"
}

@test "a blocked instance gets no connections, and list says that it is blocked" {
    port=$(free_port)
    PORT=$port pm start "$FIXTURES/pid_server.js" --name web -i 3 --min-uptime 5s --drain-timeout 10
    background curl -s "http://127.0.0.1:$port/block?ms=100000"
    blocked() { rpc list | jq -e '.result[] | select(.blocked and .lag > 1000) | .pid'; }
    wait_until blocked
    assert_equal "$(answering "http://127.0.0.1:$port/")" "$(pids web | grep -vx "$(blocked)")"
}

@test "a flood of short connections has the socket lent and fails none, and a later trickle is spread again" {
    port=$(free_port)
    # A busy machine cannot make 1,000 connections a second, so the app adds some of its own.
    cat >app.js <<END
const server = require('http').createServer((request, response) => {
    for (let i = 0; request.url === '/flood' && i < 50; i++) {
        const connection = new (require('stream').PassThrough)();
        server.emit('connection', connection);
        connection.destroy();
    }
    response.end(String(process.pid));
}).listen($port);
END
    pm start app.js --name web -i 2 --min-uptime 5s
    borrowers() { ss -Hltnp "sport = $port" | grep -oP 'pid=\K\d+' | grep -xF "$(pids web)" | sort -u; }
    borrowers_are() { [[ $(borrowers) == "$1" ]]; }
    borrowers_are ''
    load_start "http://127.0.0.1:$port/flood" --new-connections --clients 16 --pause 0
    wait_until borrowers_are "$(pids web)"
    pm reload web --min-uptime 300
    kill -KILL "$(daemon_pid)"
    pm reload web
    load_stop
    wait_until borrowers_are ''
    assert_equal "$(answering "http://127.0.0.1:$port/")" "$(pids web)"
}

@test "a connection handed to an instance that dies first goes to another" {
    port=$(free_port)
    PORT=$port pm start "$FIXTURES/pid_server.js" --name web -i 2 --balance ip-hash --min-uptime 5s
    chosen=$(answering "http://127.0.0.1:$port/")
    assert_equal "$(wc -l <<<"$chosen")" 1
    kill -STOP "$chosen"
    curl -s "http://127.0.0.1:$port/" >answer 3>&- &
    request=$!
    handed() { ss -Hxp | awk -v who="pid=$chosen," 'index($0, who) && $3 > 100 { found = 1 } END { exit !found }'; }
    wait_until handed
    kill -KILL "$chosen"
    wait "$request"
    [[ $(<answer) -gt 0 && $(<answer) != "$chosen" ]]
}

@test "connections wait through the restart of the only instance, but not for ever" {
    port=$(free_port)
    cp "$FIXTURES/pid_server.js" app.js
    PORT=$port pm start app.js -i 1 --min-uptime 5s --listen-timeout 6s
    load_start "http://127.0.0.1:$port/" --new-connections
    pm restart app
    load_stop
    echo 'throw 1' >app.js
    run -1 pm restart app
    run curl -s --max-time 60 "http://127.0.0.1:$port/"
    ((status == 52 || status == 56 || status == 7))
    wait_until not port_open "$port"
}
