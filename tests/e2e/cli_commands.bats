# Each command, as a user runs it.
bats_load_library pm.bash

setup() {
    pm_setup
    # A server is ready as soon as it listens, so starting one takes no waiting.
    cp "$FIXTURES/pid_server.js" server.js
    export PORT=0
}

names() {
    pm list --json "$@" | jq -r '[.[].name] | join(" ")'
}

write_apps() {
    for name; do
        printf '[app:%s]\nscript = server.js\nenv.STAGE = test\nenv_live.STAGE = live\n' "$name"
    done >pm.ini
}

@test "start prints the table on stdout and the news on stderr" {
    port=$(free_port)
    PORT=$port run -0 --separate-stderr pm start server.js -i 2 -- one 'two words'
    assert_equal "${stderr?}" "pm: started server"
    assert_equal "$(grep -cE "^ *[01]  server +cluster .* online .* $port$" <<<"$output")" 2
    assert_equal "$(pm jlist | jq -c '.[1].pm2_env.args')" '["one","two words"]'
    assert_equal "$(pm stop server -s 2>&1)" ""
    not port_open "$port"
}

@test "start takes a name, an id, a namespace or all, and restarts what runs" {
    pm start -s server.js --name a --namespace shop
    for target in a 0 shop all; do
        before=$(pm pid a)
        pm start -s "$target"
        [[ $(pm pid a) != "$before" ]]
    done
    pm stop -s a
    assert_equal "$(pm start a --json | jq -r '.changes[].action')" started
    assert_equal "$(names)" a
}

@test "start refuses a script that runs, unless forced or renamed" {
    pm start -s server.js
    run -1 pm start server.js
    pm start -s server.js -f
    pm start -s server.js --name other
    assert_equal "$(names)" "server server other"
}

@test "a failed start shows the cause and the app's last words" {
    printf '%s\n' "console.error('no \\x1b[31mdatabase'); process.exit(3)" >broken.js
    run -1 --separate-stderr pm start broken.js
    [[ ${stderr?} != *started* && $stderr == *"will be tried again"* ]]
    assert_contains "${stderr?}" "pm: error: broken: "
    assert_contains "$stderr" '  | no \x1b[31mdatabase'
    pm stop -s broken
    run -1 --separate-stderr pm start broken --json
    assert_equal "$(jq -r '.failures[0].name' <<<"$output")" broken
    run -1 pm start missing.js
    assert_contains "$output" missing.js
}

@test "a config file goes with start, restart, reload, stop and delete" {
    write_apps a b
    pm start -s --only a
    assert_equal "$(names)" a
    pm startOrRestart -s pm.ini --env live
    assert_contains "$(pm env a)" "STAGE: live"
    pm restart -s pm.ini --only b
    assert_equal "$(pm env b --json | jq -r .STAGE)" test
    pm startOrReload -s pm.ini --only b --env live
    assert_equal "$(pm env b --json | jq -r .STAGE)" live
    pm stop -s pm.ini --only a
    assert_equal "$(pm jlist | jq -r '.[].pm2_env.status' | xargs)" "stopped online"
    pm delete -s pm.ini
    echo '{"name": "piped", "script": "server.js"}' | pm start -s -
    assert_equal "$(names)" piped
}

@test "a wrong file changes nothing, even among good arguments" {
    printf '[app:a]\nscript = server.js\nkill_timeout = soon\n' >bad.ini
    run -1 pm start server.js bad.ini
    assert_contains "$output" kill_timeout
    assert_equal "$(names)" ""
}

@test "apply says what it does to each app" {
    write_apps a b
    assert_equal "$(pm apply | xargs)" "started a started b"
    write_apps a c
    assert_equal "$(pm apply --prune --dry-run | sort | xargs)" "deleted b started c unchanged a"
    assert_equal "$(names)" "a b"
    run -2 pm apply --prune --only a
    pm apply pm.ini --prune
    assert_equal "$(names)" "a c"
}

@test "restart keeps the environment unless asked, and stores new flags" {
    WORD=old pm start -s server.js
    WORD=new pm restart -s server --kill-timeout 2s -- x
    assert_equal "$(pm jlist | jq -c '.[0].pm2_env | [.WORD, .kill_timeout, .args]')" '["old",2000,["x"]]'
    WORD=new pm reload -s server --update-env
    assert_equal "$(pm env 0 --json | jq -r .WORD)" new
}

@test "targets: regex, script, namespace, id, and none" {
    pm stop all
    pm delete all
    run -1 pm restart all
    run -1 pm reload all
    run -1 pm start all
    cp server.js other.js
    pm start -s server.js other.js --namespace shop
    assert_equal "$(names '/^oth/')" other
    assert_equal "$(names ./server.js)" server
    assert_equal "$(names shop)" "server other"
    run -1 pm delete 1 nobody
    pm del -s 1
    assert_equal "$(names)" server
}

@test "scale, pid and id" {
    pm start -s server.js -i 1
    pm scale -s server +2
    assert_equal "$(pm id server)" "[ 0, 1, 2 ]"
    pm scale -s server -1
    assert_equal "$(pm id server --json)" "[0,1]"
    assert_equal "$(pm pid server)" "$(instance_field server pid)"
    pm stop -s 1
    assert_equal "$(pm pid 1)" 0
    pm scale -s server 0
    assert_equal "$(pm id server)" "[]"
    assert_equal "$(pm pid server)" ""
}

@test "jlist has PM2's fields" {
    echo '{"version": "1.2.3"}' >package.json
    pm start -s server.js -i 1 --time
    pm jlist | jq -e --arg here "$PWD" --arg node "$(node -v)" '.[0] | .pm_id == 0 and .name == "server" and .pid > 0
        and .monit.memory > 0 and .monit.cpu >= 0 and (.pm2_env | .status == "online"
        and .pm_uptime > 1e12 and .created_at > 1e12 and .restart_time == 0 and .unstable_restarts == 0
        and .exec_mode == "cluster_mode" and .instances == 1 and .namespace == "default"
        and .pm_exec_path == "\($here)/server.js" and .pm_cwd == $here and .exec_interpreter == "node"
        and .node_args == [] and .version == "1.2.3" and .watch == false and .autorestart
        and "v\(.node_version)" == $node and .NODE_APP_INSTANCE == 0 and .env.PORT == "0" and .PORT == "0"
        and .log_date_format == "YYYY-MM-DDTHH:mm:ss"
        and ([.pm_out_log_path, .pm_err_log_path, .pm_pid_path, .username] | all(type == "string")))'
    assert_contains "$(pm prettylist)" "status: 'online',"
}

@test "list and describe explain an app that is down, and keep secrets" {
    TOKEN=hunter2 run -1 pm start 'exit 7' --name quitter --restart-delay 1h
    run -0 pm list
    [[ $output =~ waiting\ restart.*next\ try\ in\ [0-9]+m.*7 ]]
    assert_contains "$(pm list -m)" "status : waiting restart"
    run -0 pm describe quitter
    [[ $output =~ Recent\ events.*exit.*7 ]]
    assert_equal "$({ pm list && pm list --json && pm show 0 && pm show 0 --json; } | grep -c hunter2)" 0
    run -1 pm describe nobody
}

@test "a terminal gets colour and a table that fits" {
    pm start -s server.js --name "$(printf 'wide%.0s' {1..20})"
    on_terminal() {
        TERM=xterm SHELL=/bin/sh script -qec "stty cols 60; $1" /dev/null | tr -d '\r'
    }
    assert_contains "$(on_terminal 'pm list')" $'\e[32monline'
    for plain in 'NO_COLOR=1 pm list' 'pm list --no-color'; do
        run -0 on_terminal "$plain"
        [[ $output == *online* && $output != *$'\e'* ]]
        assert_equal "$(awk 'length > 60' <<<"$output")" ""
    done
}

@test "escape codes and stray bytes stay text" {
    ODD=$'\e[2J\xc2\x9b\xff' pm start -s server.js -- $'\e]0;title\a'
    for command in 'env 0' 'env 0 --json' 'describe 0' jlist prettylist; do
        # shellcheck disable=SC2086
        assert_equal "$(pm $command | LC_ALL=C grep -c $'[\e\a\xff]\\|\xc2\x9b')" 0
    done
    assert_contains "$(pm env 0)" 'ODD: \x1b[2J\xc2\x9b\xff'
    assert_contains "$(pm stop $'\e[2J' 2>&1)" '\x1b[2J'
}

@test "sendSignal, send, attach, flush, reloadLogs and reset" {
    echo "process.on('SIGUSR2', () => console.log('signalled')); process.stdin.pipe(process.stdout);" >>server.js
    pm start -s server.js
    pm restart -s server
    log=$(instance_field server out_log)
    pm sendSignal usr2 server
    wait_until grep -qx signalled "$log"
    pm send 0 'a line'
    wait_until grep -qx 'a line' "$log"

    type_until_echoed() {
        echo typed && grep -qsx typed attached
    }
    wait_until type_until_echoed | pm attach server >attached
    grep -qx typed attached

    mv "$log" moved
    pm reloadLogs
    pm send 0 anew
    wait_until grep -qsx anew "$log"
    pm flush server
    [[ ! -s $log ]]
    field_is server restarts 1
    pm reset server --json | jq -e .instances
    field_is server restarts 0
}

@test "start --attach follows the logs" {
    echo "console.log('hello')" >>server.js
    background pm start server.js --attach >seen
    wait_until grep -q '|.*hello' seen
}

@test "save, resurrect and cleardump" {
    pm start -s server.js
    assert_equal "$(pm save --json | jq .apps)" 1
    pm kill
    assert_contains "$(pm save 2>&1)" "left as it was"
    pm resurrect -s
    field_is server status online
    pm cleardump
    [[ ! -e $PM_HOME/snapshot.jsonl ]]
}

@test "wait and events" {
    pm start -s server.js
    background pm events server >seen 2>notices
    wait_until grep -q following notices
    run -1 pm wait server --status stopped --timeout 10
    background pm wait server --status stopped
    waiter=$!
    pm stop -s server
    wait "$waiter"
    wait_until grep -Eq '^[-0-9]{10} [:0-9]{8}  0\|server  exit' seen
}

@test "serve starts a file server" {
    mkdir site
    echo home >site/index.html
    port=$(free_port)
    pm serve -s site "$port" --spa --basic-auth-username me --basic-auth-password secret
    assert_equal "$(names)" "static-page-server-$port"
    assert_equal "$(curl -su me:secret "127.0.0.1:$port/any/route")" home
    assert_equal "$(curl -so /dev/null -w '%{http_code}' "127.0.0.1:$port/")" 401
}

@test "runtime, pm2-runtime and --no-daemon stay in the foreground" {
    echo "console.log('got', process.argv[2]); process.exit(3)" >job.js
    run -3 pm runtime job.js --no-autorestart -- a
    assert_contains "$output" "got a"
    run -3 "$PM_PREFIX/libexec/pm/pm2-bin/pm2-runtime" start job.js --no-autorestart -- b
    assert_contains "$output" "got b"
    write_apps web
    background pm --no-daemon start pm.ini --env live
    runtime=$!
    wait_until field_is web status online
    assert_contains "$(pm env web)" "STAGE: live"
    kill "$runtime"
    wait "$runtime"
}
