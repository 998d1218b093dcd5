#!/usr/bin/env bats
# Who gets the stop signal, how often and when.
# shellcheck disable=SC2016 # the quoted text is for another shell
bats_load_library pm.bash
bats_load_library history.bash

# app.js NAME notes its start, each signal and its exit in NAME.log. Once asked to stop, it exits
# when there is no file `hold`. With HELPER set it has a child, called helper.
setup() {
    pm_setup
    export npm_config_update_notifier=false
    cat >app.js <<'END'
const fs = require('fs');
const name = process.argv[2] ?? 'app';
const note = (text) => fs.appendFileSync(`${name}.log`, `${text}\n`);
const finish = () => fs.existsSync('hold') || (note('exit'), console.log('last words'), process.exit());
for (const event of ['SIGINT', 'SIGTERM', 'message'])
    process.on(event, () => (note(event), setInterval(finish, 100)));
if (process.env.HELPER && name === 'app')
    require('child_process').spawn('node', [__filename, 'helper'], { detached: true, stdio: 'ignore' });
setInterval(() => {}, 1e6);
note('start');
END
}

# start_script SHELL TEXT [FLAGS]
start_script() {
    rm -f ./*.log
    printf '#!/bin/%s\n%s\n' "$1" "$2" >run
    chmod +x run
    pm start ./run --name app --no-wait --kill-timeout 30s -s "${@:3}"
}

history_is() {
    [[ $(paste -sd' ' "$1.log" 2>/dev/null) == "$2" ]]
}

delete_gracefully() {
    run -0 pm delete app
    [[ $output != *SIGKILL* ]]
}

# assert_one_signal SHELL TEXT
assert_one_signal() {
    echo "$1: $2"
    start_script "$@"
    wait_until history_is app start
    delete_gracefully
    assert_equal "$(paste -sd' ' app.log)" 'start SIGINT exit'
}

@test "behind a shell the server gets one signal, and is not started again" {
    for shell in sh bash; do
        assert_one_signal $shell 'node app.js; exit'
        assert_one_signal $shell 'while :; do node app.js; sleep 1000; done'
        assert_one_signal $shell 'trap "kill -INT \$!; wait" INT; node app.js & wait'
    done
    assert_one_signal sh 'while :; do node app.js; done'
}

@test "a bash loop that goes on after SIGINT is ended, and its own trap runs" {
    start_script bash 'trap "touch trapped" EXIT; while :; do node app.js; done'
    wait_until history_is app start
    delete_gracefully
    [[ -e trapped ]]
}

@test "behind a launcher the server gets one signal" {
    use_node_modules
    PATH=$PATH:$NODE_MODULES/.bin
    echo '{"scripts": {"start": "exec node app.js", "plain": "node app.js; exit"}}' >package.json
    for launcher in 'npm start' 'npm run plain' 'yarn start' 'tsx app.js' 'cross-env A=1 node app.js' \
        'timeout 1000 env node app.js'; do
        assert_one_signal sh "exec $launcher"
    done
}

@test "a helper is signalled after the server has exited, also through a takeover" {
    touch hold
    HELPER=1 start_script sh 'timeout 1000 node app.js; exit'
    wait_until history_is helper start
    background pm stop app
    wait_until history_is app 'start SIGINT'
    crash_daemon
    pm update
    history_is helper start
    rm hold
    wait_until field_is app status stopped
    history_is app 'start SIGINT exit'
    history_is helper 'start SIGINT exit'
}

@test "at kill_timeout the whole tree is killed" {
    touch hold
    HELPER=1 start_script sh 'node app.js; exit' --kill-timeout 200
    wait_until history_is helper start
    run -0 pm stop app
    assert_contains "$output" SIGKILL
    history_is helper start
}

@test "servers behind one shell are signalled together, and a helper in the background later" {
    touch hold
    start_script sh 'node app.js a & node app.js b & wait'
    for name in a b; do wait_until history_is $name start; done
    background pm delete app
    for name in a b; do wait_until history_is $name 'start SIGINT'; done
    rm hold
    wait $!

    touch hold
    start_script sh 'node app.js helper & node app.js; exit'
    for name in app helper; do wait_until history_is $name start; done
    background pm delete app
    wait_until history_is app 'start SIGINT'
    history_is helper start
    rm hold
    wait $!
    history_is helper 'start SIGINT exit'
}

@test "the reader in a pipeline gets the server's last output" {
    assert_one_signal sh 'node app.js | sort >sorted'
    assert_equal "$(<sorted)" 'last words'
}

@test "a script that is the app runs its trap once, undisturbed" {
    for shell in sh bash; do
        for idle in 'sleep 1000' 'sleep 1000 & wait'; do
            start_script $shell "trap 'sleep 0.1 && echo trapped >>app.log; exit' INT
                echo start >app.log; while :; do $idle; done"
            wait_until history_is app start
            delete_gracefully
            history_is app 'start trapped'
        done
    done
}

@test "with shutdown_with_message the server gets no signal, and its helper is ended after it" {
    HELPER=1 pm start app.js --shutdown-with-message --no-wait --kill-timeout 30s
    wait_until history_is helper start
    delete_gracefully
    history_is app 'start message exit'
    history_is helper 'start SIGINT exit'
}

@test "an app that exited in time is not reported as killed by a daemon that was slow" {
    touch hold
    start_script sh 'exec node app.js' --kill-timeout 1s
    wait_until history_is app start
    pm update
    daemon=$(daemon_pid) pid=$(instance_field app pid)
    background pm stop app 2>said
    wait_until history_is app 'start SIGINT'
    kill -STOP "$daemon"
    overdue=$((SECONDS + 2))
    rm hold
    wait_until not alive "$pid"
    is_overdue() { ((SECONDS >= overdue)); }
    wait_until is_overdue
    kill -CONT "$daemon"
    wait $!
    not grep SIGKILL said
}
