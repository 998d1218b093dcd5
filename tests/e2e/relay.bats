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
    assert_equal "$(ask_held)" "$first"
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
