# shellcheck disable=SC2034 # URL is for frameworks.bash.
bats_load_library pm.bash
bats_load_library frameworks.bash

@test "Fastify serves, reloads without loss, and outlasts a broken release" {
    use_app fastify.js
    URL=http://localhost:$PORT/
    start_web app.js
    assert_node_deploys
}

@test "HTTPS serves, reloads without loss, and outlasts a broken release" {
    use_app https.js
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -keyout - -out - >server.pem 2>/dev/null
    URL=https://127.0.0.1:$PORT/
    start_web app.js
    assert_node_deploys
}
