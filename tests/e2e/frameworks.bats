bats_load_library pm.bash
bats_load_library frameworks.bash

@test "Express serves, reloads without loss, and outlasts a broken release" {
    use_app express.js
    start_web app.js
    assert_node_deploys
}

@test "gunicorn on a passed socket serves, reloads without loss, and outlasts a broken release" {
    command -v gunicorn || skip "needs gunicorn"
    use_app wsgi.py
    MIN_UPTIME=1500 start_web "gunicorn app:application" --listen "$PORT" --socket-activation
    assert_python_deploys
}

@test "socket.io polling keeps its sessions with ip-hash, in a cluster and through the relay" {
    use_app socket_io.js
    use_app socket_io_client.js client.js
    start_web app.js --balance ip-hash
    run -0 node client.js
    assert_equal "$(sort -u <<<"$output")" "$(web_pids)"
    pm delete web
    start_web app.js --balance ip-hash --listen "$PORT"
    run -0 node client.js
    assert_equal "$(sort -u <<<"$output")" "$(web_pids)"
}

@test "log4js lines from every instance reach the app's log" {
    use_app log4js.js
    start_web app.js
    wait_until grep -q "hello from instance 0" "$PM_HOME"/logs/web*
    wait_until grep -q "hello from instance 1" "$PM_HOME"/logs/web*
}
