#!/usr/bin/env bats

bats_load_library pm.bash

# finding CHECK: that check's findings in $output, as "status: text: cure".
finding() {
    jq -r --arg check "$1" '.[] | select(.check == $check) | "\(.status): \(.text): \(.cure)"' <<<"$output"
}

@test "it starts no daemon, and finds no problem in a sound set-up" {
    run -0 pm doctor
    [[ ! -e $PM_HOME ]]
    pm start sleep --no-wait -- 600
    run -0 pm doctor --json
    for check in daemon versions home descriptors apps; do
        assert_contains "$(finding $check)" "ok: "
    done
    assert_contains "$(finding boot)" "warning: "
    assert_contains "$(finding boot)" "pm startup"
}

@test "the cure for an open home works" {
    mkdir -m 777 "$PM_HOME"
    run -1 pm doctor --json
    eval "$(jq -r '.[] | select(.check == "home") | .cure' <<<"$output")"
    pm doctor
    install -m 400 /dev/null "$PM_HOME/pm.log"
    run -1 pm doctor --json
    assert_contains "$(finding home)" "cannot write"
}

@test "an interpreter that has moved is named" {
    mkdir bin
    ln -s "$(command -v sh)" bin/some-shell
    echo 'exec sleep 600' >app.sh
    PATH=$SCRATCH/bin:$PATH pm start app.sh --interpreter some-shell --no-wait
    mv bin elsewhere
    run -1 pm doctor --json
    assert_contains "$(finding apps)" some-shell
    PATH=$SCRATCH/elsewhere:$PATH pm reload app --update-env
    pm doctor
}

@test "a daemon from before the last install is told to update" {
    cp -rL "$PM_PREFIX" prefix
    prefix/bin/pm start sleep --no-wait -- 600
    install "$PM_PREFIX/bin/pmd" prefix/bin/pmd
    run -0 prefix/bin/pm doctor --json
    assert_contains "$(finding versions)" "pm update"
    prefix/bin/pm update
    run -0 prefix/bin/pm doctor --json
    assert_contains "$(finding versions)" "ok: "
}

@test "a descriptor limit that is nearly reached is a warning" {
    prlimit --nofile=256 pmd --detach
    pm start sleep -i "$(rpc ping | jq .result.max_instances)" --no-wait -- 600
    run -0 pm doctor --json
    assert_contains "$(finding descriptors)" "warning: "
}

@test "an inotify limit that is reached is a warning" {
    unshare --map-root-user true || skip "needs user namespaces"
    cat >limited.sh <<'EOF'
echo 1 >/proc/sys/user/max_inotify_watches
node -e 'fs.watch("."); child_process.spawnSync("pm", ["doctor", "--json"], { stdio: "inherit" });
    process.exit()'
EOF
    run -0 unshare --map-root-user sh -e limited.sh
    assert_contains "$(finding inotify)" "warning: 1 of 1 watches"
}

@test "limits that leave no room for a mark are a warning" {
    prlimit --locks=1000 --rss=1000000000 pmd --detach
    run -0 pm doctor --json
    assert_contains "$(finding children)" "ok: "
    prlimit --pid "$(daemon_pid)" --rttime=1000000
    run -0 pm doctor --json
    assert_contains "$(finding children)" "warning: "
}
