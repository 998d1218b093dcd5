#!/usr/bin/env bats
# A daemon of root's watches files and checks health with no more than each app's rights.

bats_load_library pm.bash
bats_load_library history.bash

setup() {
    require_root
    pm_setup
}

@test "an app learns nothing of folders that its user cannot read" {
    mkdir -p app/closed secret/inner
    chmod 700 app/closed secret
    ln -s ../secret/inner app/link
    start_apps <<'JSON'
[{"name": "plain", "script": "sleep 600", "cwd": "app", "watch": true, "uid": 60101},
 {"name": "mighty", "script": "sleep 600", "cwd": "app", "watch": true}]
JSON
    history_has plain '^warning: cannot watch .*closed'
    echo >secret/inner/hidden && echo >app/closed/hidden
    wait_until history_has mighty 'watch: .*hidden'
    echo >app/open
    wait_until history_has plain 'watch: .*open'
    not history_has plain hidden
}

# Leaves in $helper the pid of a TLS helper that has sent its greeting to a silent server.
start_https_check() {
    local port
    port=$(free_port)
    background socat -u "TCP-LISTEN:$port,bind=127.0.0.1" CREATE:greeting
    jq -n "{name: \"web\", script: \"sleep 600\",
            health_check: {url: \"https://127.0.0.1:$port/\", timeout: 60000}} + $1" |
        start_apps --no-wait
    wait_until test -s greeting
    helper=$(pgrep -x pm-tls -P "$(daemon_pid),$(keeper_pid)")
}

ids_of() {
    sed -En 's/^(Uid|Gid|CapPrm):\s*//p' "/proc/$1/status" | xargs -n1 | uniq | xargs
}

@test "the TLS helper runs as the app's user, with no environment" {
    start_https_check '{uid: 60101}'
    assert_equal "$(ids_of "$helper")" '60101 0000000000000000'
    assert_equal "$(wc -c <"/proc/$helper/environ")" 0
}

@test "the TLS helper of an app of root's runs as nobody" {
    start_https_check '{}'
    assert_equal "$(ids_of "$helper")" '65534 0000000000000000'
}

@test "a check does not follow an app's link to a socket that only root may use" {
    mkdir -m 777 app
    PORT=$SCRATCH/admin.sock pm start "$FIXTURES/health_server.js" --name admin
    chmod 600 admin.sock
    cp "$FIXTURES/health_server.js" app
    start_apps <<JSON
{"name": "web", "script": "health_server.js", "cwd": "app", "uid": 60101,
 "env": {"PORT": "$SCRATCH/app/web.sock"},
 "health_check": {"url": "/health", "interval": 50, "retries": 2}}
JSON
    ln -s ../admin.sock app/link && mv app/link app/web.sock
    wait_until history_has web '^unhealthy: .*may not connect'
}
