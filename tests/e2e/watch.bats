#!/usr/bin/env bats

bats_load_library pm.bash
bats_load_library history.bash

setup() {
    pm_setup
    mkdir -p app/src
    echo 'echo started; exec sleep 600' >app/run.sh
}

# start_watched NAME SETTINGS
start_watched() {
    jq -n "{name: \"$1\", script: \"run.sh\", cwd: \"app\", watch: true} + $2" | start_apps
}

# change FILE: and wait for the app "a" to restart because of it.
change() {
    local pid
    pid=$(instance_field a pid | head -1)
    echo >>"app/$1"
    wait_until replaced a "$pid"
    history_has a "$1"
}

@test "a change restarts every instance once, also after a daemon crash" {
    start_watched a '{instances: 2}'
    field_is a watching true
    change src/one.js
    wait_until field_is a restarts 1
    crash_daemon
    change src/two.js
    wait_until field_is a restarts 2
}

@test "pm's own files and ignored ones never set it off" {
    ln -s app alias
    export PM_HOME=$SCRATCH/alias/home
    echo 'while :; do seq 1000; sleep 0.05; done' >app/run.sh
    mkdir app/real && ln -s real app/linked
    start_watched a '{ignore_watch: ["*.tmp"], out_file: "linked/out.log", error_file: "new/err.log",
                      pid_file: "a.pid", log_max_size: "8K", log_retain: 2, log_compress: true}'
    start_watched b '{watch: false, out_file: "b.log"}'
    echo >app/src/x.tmp
    pm save
    wait_until compgen -G 'app/real/*.gz'
    pm flush
    pm delete b
    change src/real.js
    change src/again.js
    field_is a restarts 2
}

@test "a stopped app stays stopped, and is watched again once started" {
    start_watched a '{}'
    start_watched b '{}'
    pm stop b
    change src/one.js
    field_is b status stopped
    field_is b watching false || field_is b watching null
    pm start b
    pid=$(instance_field b pid)
    change src/two.js
    wait_until replaced b "$pid"
}

@test "mending the code revives an errored app" {
    echo 'exit 3' >app/run.sh
    run -1 start_watched a '{max_restarts: 1}'
    wait_until field_is a status errored
    echo 'exec sleep 600' >app/run.sh
    wait_until field_is a status online
}

@test "a change during a restart is not lost" {
    echo 'cat version >>../seen; exec sleep 600' >app/run.sh
    echo 1 >app/version
    start_watched a '{min_uptime: 1000}'
    echo 2 >app/version
    wait_until grep -qx 2 seen
    echo 3 >app/version
    wait_until grep -qx 3 seen
}

@test "the inotify limit is reported with its cure" {
    unshare -Ur sh -c 'echo 5 >/proc/sys/user/max_inotify_watches' || skip "needs user namespaces"
    mkdir app/src/{1..9}
    run -0 unshare -Ur sh -c 'echo 5 >/proc/sys/user/max_inotify_watches &&
        cd app && pm start run.sh --name a --watch --no-wait && pm describe a; pm kill'
    assert_contains "$output" fs.inotify.max_user_watches
}

@test "an app that sets off its own watch fails its start, with the cure" {
    mkdir writer
    run -1 pm start 'date >state; exec sleep 1000' --cwd writer --watch --min-uptime 5s
    assert_contains "$output" 'add it to ignore_watch'
}

@test "and its restarts are slowed, with a warning" {
    mkdir writer
    pm start 'date +%s%3N >>starts; exec sleep 1000' --name writer --cwd writer --watch --no-wait
    wait_until history_has writer '^warning: .*starts changes after each restart'
    wait_until awk 'last && $1 - last >= 1600 { slowed = 1 } { last = $1 } END { exit !slowed }' writer/starts
}
