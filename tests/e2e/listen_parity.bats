#!/usr/bin/env bats
# What listen() gives a worker under pm is what it gives under the primary of the same Node.
bats_load_library pm.bash

reports() {
    [[ -e seen && $(wc -l <seen) == "$1" ]]
}

# run_case CASE: one of listen_cases.js, in a worker and then in a second beside it.
# Leaves a line for each in the file seen_under_node, and for pm's in seen.
run_case() {
    local primary workers pid
    PORT=$(free_port)
    export PORT CASE=$1
    cp "$FIXTURES/listen_cases.js" .

    background node "$FIXTURES/node_primary.js" listen_cases.js 1
    primary=$!
    wait_until reports 1
    kill -USR2 "$primary"
    wait_until reports 2
    workers=$(pgrep -P "$primary")
    kill "$primary"
    for pid in "$primary" $workers; do
        wait_until not alive "$pid"
    done
    mv seen seen_under_node
    rm -f web.sock

    pm start listen_cases.js --name web -i 1 --no-wait
    wait_until reports 1
    rpc scale '{"name":"web","instances":2,"wait":false}' | jq -e .result
    wait_until reports 2
}

same_as_node() {
    run_case "$1"
    assert_equal "$(<seen)" "$(<seen_under_node)"
}

@test "a port with no host" {
    same_as_node 'every address'
}

@test "a port that is probed and closed is free again" {
    same_as_node probe
}

@test "a server that closes and listens again" {
    same_as_node 'listen again'
}

@test "a port that is in use" {
    same_as_node 'in use'
}

@test "a listen that is retried, and a later worker's that is not" {
    run_case retry
    assert_equal "$(head -1 seen)" "$(head -1 seen_under_node)"
    # Node's own primary may refuse the second worker the port, since it counts failed tries.
    tail -1 seen | jq -e --argjson port "$PORT" '.seen[0].port == $port'
}

@test "two servers on one port" {
    same_as_node twice
}

@test "two servers on port 0" {
    same_as_node 'port 0'
}

@test "an abstract socket" {
    same_as_node abstract
}

@test "a socket with a path" {
    same_as_node path
}

@test "a closed socket's path is removed" {
    same_as_node 'closed path'
}

@test "a socket in a folder that is missing" {
    same_as_node 'missing folder'
}

@test "reusePort" {
    same_as_node reusePort
}
