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
    make_certificate
    cat key.pem cert.pem >server.pem
    URL=https://127.0.0.1:$PORT/
    start_web app.js
    assert_node_deploys
}
