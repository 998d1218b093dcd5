# shellcheck shell=bash

# exactly_once cluster|relay REQUESTS: runs exactly_once.js, with the seed $PM_TEST_SEED.
# shellcheck disable=SC2154 # run sets these
exactly_once() {
    local port flags=()
    port=$(free_port)
    [[ $1 == relay ]] && flags=(--listen "127.0.0.1:$port")
    cp "$FIXTURES/recording_server.js" .
    PORT=$port pm start recording_server.js --name web -i 3 --min-uptime 100 "${flags[@]}"
    run node "$PM_SOURCE/tests/harness/exactly_once.js" "$1" "$port" "$2" "${PM_TEST_SEED:-1}"
    ((status == 0))
    echo "# $1: $output" >&3
    jq -e '.moved > 0' <<<"$output"
    field_is web status online
}
