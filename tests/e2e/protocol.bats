#!/usr/bin/env bats
# JSON-RPC on the socket, and its limits.
bats_load_library pm.bash

setup() {
    pm_setup
    pm ping
}

code_for() {
    rpc_raw <<<"$1" | jq .error.code
}

node_client() {
    node -e "const { connect, call, until } = require('$PM_SOURCE/tests/harness/rpc.js');
        const raw = () => require('net').connect(process.env.PM_HOME + '/pm.sock').on('error', () => {});
        (async () => { $1 })().then(() => process.exit(0))"
}

peak_kib() {
    awk '/^VmHWM/ { print $2 }' "/proc/$(daemon_pid)/status"
}

@test "an app can be started and listed with nothing but the socket" {
    rpc ping | jq -e '.result | .protocol == 1 and .pid > 0 and (.version | length > 0)'
    rpc start '{"apps":[{"script":"sleep","args":"1000","minUptime":50}]}' |
        jq -e '.result.instances[0].status == "online"'
    rpc list | jq -e '.result | length == 1 and .[0].name == "sleep" and .[0].memory > 0'
}

@test "each instance's environment is its own, though it travels as changes" {
    ONLY_ONE=1 BOTH=one pm start 'sleep 1000' --name one --no-wait
    BOTH=two pm start 'sleep 1000' --name two --no-wait
    rpc list '{"env_changes":true}' | jq -e '.result[1].env | has("ONLY_ONE") and (has("PATH") | not)'
    assert_equal "$(pm jlist | jq -S 'map(.pm2_env.env)')" "$(rpc list '{"env":true}' | jq -S '.result | map(.env)')"
}

@test "a parameter that a method does not take is refused, and nothing changes" {
    pm start 'echo hello; exec sleep 1000' --name a --no-wait
    wait_until test -s "$PM_HOME/logs/a-out.log"
    pid=$(instance_field a pid)
    refusal() { jq -r '.error | "\(.code) \(.message)"'; }
    assert_equal "$(rpc flush '{"target":["b"]}' | refusal)" \
        '-32602 flush has no parameter "target"; did you mean "targets"?'
    assert_contains "$(rpc delete '{"targets":["a"],"dry_run":true}' | refusal)" \
        '-32602 delete has no parameter "dry_run"; it takes targets, names'
    assert_equal "$(rpc_raw <<<'{"jsonrpc":"2.0","id":1,"method":"flush","param":{"targets":["b"]}}' | refusal)" \
        '-32602 a request has no member "param"; did you mean "params"?'
    assert_equal "$(rpc_raw <<<'{"jsonrpc":"2.0","id":1,"method":"flush","targets":["b"]}' | refusal)" \
        '-32602 a request has no member "targets"; parameters go in "params"'
    assert_contains "$(rpc flush '{"targets":null}' | refusal)" '-32602 "targets" must be an array'
    rpc flush '{"targets":[]}' | jq -e '.result.instances == []'
    assert_equal "$(<"$PM_HOME/logs/a-out.log")" hello
    assert_equal "$(instance_field a pid)" "$pid"
}

@test "a word is a name before a script, a script before a namespace, and an id last" {
    cp "$(command -v sleep)" nap
    jq -n '[["a", "b", "nap"], ["b", "nap", "sleep"], ["c", "0", "sleep"], ["d", "0", "./nap"]] |
        map({name: .[0], namespace: .[1], script: .[2], args: "1000", autostart: false})' >apps.json
    pm start apps.json
    selected() {
        rpc list "{\"targets\":$1,\"cwd\":\"$PWD\"}" | jq -r '.error.code // (.result | map(.name) | add)'
    }
    assert_equal "$(selected '["b"]')" b
    assert_equal "$(selected '["nap", "./nap"]')" ad
    assert_equal "$(selected '["0"]')" cd
    assert_equal "$(selected '[0, "1", "/^d/"]')" abd
    assert_equal "$(selected '[""]')" -32001
    assert_equal "$(selected "$(jq -nc '[range(101) | "/a|\(.)/"]')")" -32602
}

@test "each kind of wrong request has its code" {
    assert_equal "$(code_for 'nonsense')" -32700
    assert_equal "$(code_for "$(printf '[%.0s' {1..5000})")" -32700
    assert_equal "$(code_for '{"id":1,"method":"ping"}')" -32600
    assert_equal "$(code_for '[]')" -32600
    assert_equal "$(rpc dance | jq .error.code)" -32601
    assert_equal "$(rpc stop '{"targets":"all"}' | jq .error.code)" -32602
    assert_equal "$(rpc stop | jq .error.code)" -32602
    assert_equal "$(rpc list '{"targets":["/((ab){999}){999}/"]}' | jq .error.code)" -32602
    assert_equal "$(rpc start '{"apps":[{"script":"true","kill_timeout":"soon"}]}' | jq .error.code)" -32602
    assert_equal "$(rpc start '{"apps":[{"script":"true","instances":10001}]}' | jq .error.code)" -32602
    assert_equal "$(rpc start '{"apps":[{"script":"/no/such.js"}]}' | jq .error.code)" -32000
    assert_equal "$(rpc stop '{"targets":["nobody"]}' | jq .error.code)" -32001
    assert_equal "$(rpc list | jq -c .result)" '[]'
}

@test "batches, notifications, CRLF and a last line with no newline" {
    ping='"jsonrpc":"2.0","method":"ping"'
    printf '[{%s,"id":"a"},{%s},7]\r\n\r\n{%s}\n{%s,"id":2}' "$ping" "$ping" "$ping" "$ping" | rpc_raw >replies
    assert_equal "$(jq -c '[.] | flatten | map(.id)' replies | xargs)" '[a,null] [2]'
}

@test "a slow request does not hold up the next on its connection" {
    printf '%s\n' '{"jsonrpc":"2.0","id":1,"method":"start","params":{"apps":[{"script":"sleep 1000"}]}}' \
        '{"jsonrpc":"2.0","id":2,"method":"ping"}' | rpc_raw >replies
    assert_equal "$(jq .id replies | xargs)" '2 1'
}

@test "an endless line is refused at the limit" {
    node_client "
        const socket = raw();
        socket.write(Buffer.alloc((8 << 20) + 1, 'x'));
        console.log(String((await require('events').once(socket, 'data'))[0]));" >reply
    assert_equal "$(jq .error.code reply)" -32002
    sanitized || (($(peak_kib) < 30000))
}

@test "clients that never read, never finish a line or only sit there cost bounded memory and delay nobody" {
    pm start 'sleep 1000' -i 20 --no-wait
    daemon=$(daemon_pid)
    node_client "
        const request = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'list', params: { usage: false } }) + '\n';
        const flood = Buffer.from(request.repeat(50000)), unfinished = Buffer.alloc(7 << 20, 'x');
        for (let i = 0; i < 10; i++) raw().pause().write(flood);
        for (let i = 0; i < 40; i++) await new Promise((done) => raw().write(unfinished, done));
        for (let i = 0; i < 600; i++) await new Promise((done) => raw().on('connect', done));
        if ((await call('list')).length !== 20) throw new Error('no list');"
    assert_equal "$(daemon_pid)" "$daemon"
    sanitized || (($(peak_kib) < 120000))
}

@test "a client that hangs up leaves no descriptor behind, and cancels nothing" {
    pm start 'sleep 1000' --name nap --min-uptime 200
    daemon=$(daemon_pid)
    descriptors() { find "/proc/$daemon/fd" -type l | wc -l; }
    before=$(descriptors)
    node_client "
        for (const method of ['restart', 'subscribe', 'wait']) {
            const client = connect();
            client.call(method, { targets: ['nap'], ...(method === 'wait' && { status: 'errored' }) });
            await client.call('ping');
            client.close();
        }"
    wait_until field_is nap restarts 1
    as_before() { (($(descriptors) <= before)); }
    wait_until as_before
}
