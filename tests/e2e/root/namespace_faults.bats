#!/usr/bin/env bats
# Faults that need a namespace of their own.
# shellcheck disable=SC2016 # the quoted text is for another shell
bats_load_library pm.bash

setup() {
    require_root
    pm_setup
    chown "$PM_TEST_USER" "$TEST_ROOT" "$SCRATCH"
    export -f as_user wait_until not
}

@test "an app that keeps forking while it is stopped leaves nothing" {
    unshare --pid --fork --kill-child --mount-proc bash -ec '
        as_user pm start keep_forking --kill-timeout 100 --min-uptime 100
        wait_until grep -q forking "$PM_HOME"/logs/*-out.log
        as_user pm stop keep_forking
        if grep -lsx keep_forking /proc/[0-9]*/comm; then exit 1; fi
        as_user pm kill'
}

@test "on a full disk the list stays as it was, commands say so, and it is stored once there is room" {
    mkdir "$PM_HOME"
    unshare --mount bash -ec '
        mount -t tmpfs -o size=256k,mode=700 tmpfs "$PM_HOME"
        trap "pm kill" EXIT
        pm start "sleep 1000" --name one --min-uptime 50
        cp "$PM_HOME/apps.jsonl" good
        head -c 1M /dev/zero >"$PM_HOME/filler" || true
        BIG=$(printf "%09000d" 0) not pm start "sleep 1000" --name two --min-uptime 50 2>said
        not pm save
        cmp good "$PM_HOME/apps.jsonl"
        kill -KILL "$(pm ping --json | jq .pid)"
        pm wait two
        rm "$PM_HOME/filler"
        wait_until grep -q app:two "$PM_HOME/apps.jsonl"'
    assert_contains "$(<said)" 'No space left on device'
}

@test "a Node with a capability serves port 80 as a cluster, and behind the relay" {
    mkdir bin
    cp "$(realpath "$(command -v node)")" bin/node
    setcap cap_net_bind_service=+ep bin/node || skip "needs file capabilities"
    if findmnt -no OPTIONS -T . | grep -q nosuid; then skip "needs a folder without nosuid"; fi
    PATH=$SCRATCH/bin:$PATH unshare --net bash -ec '
        ip link set lo up
        trap "as_user pm kill" EXIT
        as_user pm start "$FIXTURES/pid_server.js" --name web -i 2 --port 80 --min-uptime 100
        as_user pm reload web
        curl -sf http://127.0.0.1:80/
        as_user pm start "$FIXTURES/pid_server.js" --name relayed --listen 8080 --listen-timeout 10s
        curl -sf http://127.0.0.1:8080/'
}
