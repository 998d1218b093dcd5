#!/usr/bin/env bats
# What `pm export kubernetes` prints, judged by a real API server on loopback.

bats_load_library pm.bash

start_api_server() {
    local store peer api
    store=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port) api=$(free_port)
    background etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls "$store" \
        --advertise-client-urls "$store" --listen-peer-urls "$peer" \
        --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" >etcd.log 2>&1
    openssl genrsa -out accounts.key 2048
    echo 'token,tester,1,system:masters' >tokens.csv
    background kube-apiserver --etcd-servers "$store" --cert-dir certs --secure-port "$api" \
        --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
        --token-auth-file tokens.csv --service-cluster-ip-range 10.0.0.0/24 \
        --service-account-issuer tests --service-account-key-file accounts.key \
        --service-account-signing-key-file accounts.key >api.log 2>&1
    API_SERVER=$!
    KUBECTL=(kubectl --server "https://127.0.0.1:$api" --token token
        --certificate-authority certs/apiserver.crt)
    wait_until -t 120 "${KUBECTL[@]}" get namespace default >/dev/null 2>&1
}

teardown() {
    # Without its store, the server would take long to stop.
    if [[ -n ${API_SERVER:-} ]]; then
        kill -KILL "$API_SERVER"
    fi
    pm_teardown
}

@test "an API server accepts the manifests, and stores what was meant" {
    PATH=${PM_TEST_KUBE_BIN:+$PM_TEST_KUBE_BIN:}$PATH
    for program in etcd kube-apiserver kubectl; do
        command -v $program >/dev/null || skip "needs $program on PATH or in \$PM_TEST_KUBE_BIN"
    done
    start_api_server
    pm export kubernetes "$FIXTURES/cluster.config.js" --image shop:1 >shop.yaml
    pm export kubernetes "$FIXTURES/cluster.config.js" --image shop:1 --json >shop.json
    "${KUBECTL[@]}" apply --validate=strict --warnings-as-errors -f shop.yaml
    "${KUBECTL[@]}" get -f shop.yaml -o json >stored.json
    jq -e --slurpfile meant shop.json '
        (.items | length) == 5 and
        ([$meant[0].items | paths(scalars | . != "")] as $paths | .items as $stored |
         all($paths[]; . as $path | ($stored | getpath($path)) == ($meant[0].items | getpath($path))))
    ' stored.json

    jq -n '[{name: ("x" * 128), schedule: "@hourly", autostart: false}, {name: "日本語", port: 1},
            {name: "-", listen: "[::]:80", health_check: "tcp:db:5432", autostart: false}] |
           map(.script = "a.js")' >odd.json
    for file in odd.json "$PM_SOURCE/etc/samples/ecosystem.config.js"; do
        pm export kubernetes "$file" --image shop:1 >more.yaml
        "${KUBECTL[@]}" apply --validate=strict --warnings-as-errors -f more.yaml
    done
}
