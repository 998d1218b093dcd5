bats_load_library pm.bash
bats_load_library frameworks.bash

start_python() {
    use_app plain_server.py
    start_web app.py --listen "$PORT" "$@"
}

# A request on the connection in $held.
ask_held() {
    local line
    printf 'GET / HTTP/1.1\r\n\r\n' >&"$held"
    while read -r -t 20 -u "$held" line && [[ $line != $'\r' ]]; do :; done
    read -r -t 20 -u "$held" line
    echo "$line"
}

relay_pid() {
    test_processes | xargs -I{} grep -lsx pm-relay /proc/{}/comm | cut -d/ -f3
}

@test "plain Python serves through the relay, reloads without loss, and outlasts a broken release" {
    start_python
    assert_python_deploys
}

@test "a reload finishes slow requests, and moves an idle connection without waiting for it" {
    start_python --drain-timeout 600000
    exec {held}<>"/dev/tcp/127.0.0.1/$PORT"
    assert_contains "$(web_pids)" "$(ask_held)"
    load_start "${URL}slow"
    pm reload web
    load_stop
    web_pids | grep -x "$(ask_held)"
    pm stop web
    not port_open "$PORT"
}

@test "relayed connections outlive a killed daemon and pm update" {
    start_python
    exec {held}<>"/dev/tcp/127.0.0.1/$PORT"
    first=$(ask_held)
    start_mixed_load
    daemon=$(daemon_pid)
    kill -KILL "$daemon"
    wait_until not alive "$daemon"
    wait_until daemon_pid
    pm update
    load_stop
    web_pids | grep -x "$first"
    web_pids | grep -x "$(ask_held)"
    assert_reloads_without_loss
}

@test "a killed relay comes back on the same port" {
    start_python
    pid=$(relay_pid)
    kill -KILL "$pid"
    wait_until not alive "$pid"
    assert_all_serve
}

@test "connections on a Unix socket wait while the instances restart" {
    use_app plain_server.py
    start_web app.py --listen "$SCRATCH/web.sock"
    load_start http://web/ --socket "$SCRATCH/web.sock" --new-connections
    pm restart web
    load_stop
    pm delete web
    [[ ! -e web.sock ]]
}

@test "a cookie keeps a client with its instance, and needs the relay" {
    start_python --balance cookie
    assert_all_serve
    assert_equal "$(curl -sS -b /dev/null "$URL?[1-8]" | sort -u | wc -l)" 1
    run pm start app.py --name other --balance cookie
    ((status != 0))
    assert_contains "$output" "cookie needs listen"
}

@test "a health check begins with a PROXY line if the app expects one" {
    cat >app.py <<'END'
import os, socket
server = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while True:
    with server.accept()[0] as client, client.makefile("rb") as lines:
        if lines.readline().startswith(b"PROXY TCP4 127.0.0.1 127.0.0.1 "):
            while lines.readline().strip():
                pass
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\nok")
END
    start_web app.py --listen "127.0.0.1:$PORT" --proxy-protocol --health-check /health
    assert_equal "$(curl -sS "$URL")" ok
}

counted() {
    [[ $(pm metrics | awk '/^pm_requests_total/ { sum += $2 } END { print sum }') == "$1" ]]
}

@test "metrics count the relayed requests" {
    start_python
    curl -sS "$URL?[1-6]"
    wait_until counted 6
}

@test "trusted_proxies takes only addresses and ranges" {
    start_python --trusted-proxies '10.0.0.0/8, fd00::1'
    assert_all_serve
    run pm start app.py --name other --trusted-proxies balancer
    ((status != 0))
    assert_contains "$output" '"balancer" is not an address'
}
