#!/usr/bin/env bats
# check, init, import and export.

bats_load_library pm.bash

setup() {
    pm_setup
    cp "$FIXTURES/report.js" app.js
}

@test "check shows the settings and the command, and starts no daemon" {
    printf '[app:web]\nscript = app.js\nkillTimeout = 90000\nenv.KEY = secret\nenv_file = .env\n' >pm.ini
    echo FILE=1 >.env
    run -0 pm check
    assert_contains "$output" "kill_timeout           90s"
    assert_contains "$output" "PM2 ignores this key"
    assert_contains "$output" "1 in fork mode"
    [[ $output != *secret* ]]
    assert_equal "$(pm check --json | jq -c '.apps[0] | [.kill_timeout, .resolved.variables]')" \
        '[90000,{"FILE":"1","KEY":"secret"}]'
    [[ ! -e $PM_HOME ]]
}

@test "check reports every problem with its place" {
    printf '[app:a]\nscript = app.js\nport = x\nwacth = true\nnice = 99\n' >pm.ini
    run -1 pm check pm.ini
    assert_contains "$output" 'pm.ini:3: port: expected'
    assert_contains "$output" 'pm.ini:4: unknown key "wacth"; did you mean watch?'
    assert_contains "$output" 'pm.ini:5: nice: expected'

    echo "[{script: 'gone.js', listen: 80}, {script: 'app.js', listen: 80, user: 'no-such'}]" >a.json
    run -1 --separate-stderr pm check a.json --json
    assert_equal "$(jq -r '.valid, .errors[]' <<<"$output")" "false
a.json: app \"gone\": script not found: $SCRATCH/gone.js
a.json: app \"app\": uid: there is no user no-such
a.json: app \"app\": listen: app \"gone\" has 80 too"
}

@test "a file that cannot be read says why" {
    printf 'const a = 1;\nmodule.exports = {apps: [missing]};\n' >throws.config.js
    printf '\n\nmodule.exports = {;\n' >syntax.config.js
    echo 'const apps = []' >silent.config.js
    echo 'process.exit(0)' >exits.config.js
    printf '{\0}\0' >wide.json
    truncate -s 5M large.yml
    echo '{"script": "app.js"}' >fine.json
    jq -nc '{apps: [range(9000) | {}], deploy: {a: {env: {A: ("x" * 9000)}}}}' >shared.json
    while IFS='|' read -r arguments message; do
        read -ra arguments <<<"$arguments"
        run -1 pm check "${arguments[@]}"
        assert_contains "$output" "$message"
    done <<'EOF'
throws.config.js|throws.config.js:2: ReferenceError: missing is not defined
syntax.config.js|syntax.config.js:3: SyntaxError
silent.config.js|it exports nothing
exits.config.js|Node ended before the config was complete
wide.json|save it as UTF-8
large.yml|over the limit of 4 MiB
shared.json --env a|over the limit of 8 MiB
gone.ini|gone.ini: No such file
app.js|a config file's name ends in
fine.json --only nope|it has no app "nope"
EOF
}

@test "one wrong value starts nothing" {
    echo "[{script: 'app.js'}, {name: 'b', script: 'app.js', instances: 'many'}]" >apps.json
    run -1 pm start apps.json
    assert_contains "$output" 'apps.json: app "b": instances: expected'
    assert_equal "$(pm jlist)" '[]'
}

@test "init writes a valid file and replaces none; the samples are valid too" {
    echo '{"type": "module", "main": "app.js"}' >package.json
    pm init
    pm init ini
    for file in ecosystem.config.cjs pm.ini; do
        assert_equal "$(pm check $file --env production --json |
            jq -c '[.warnings, (.apps[0] | .name, .script, .env_profile.NODE_ENV)]')" \
            '[[],"work","app.js","production"]'
    done
    run -1 pm init ini
    assert_contains "$output" "File exists"
    for file in pm.ini ecosystem.config.js; do
        assert_equal "$(pm check "$PM_SOURCE/etc/samples/$file" --json | jq -c '.errors + .warnings')" '[]'
    done
}

write_dump() {
    mkdir "$HOME/.pm2"
    jq -n --arg here "$SCRATCH" --arg pm2 "$HOME/.pm2" '
        {pm_cwd: $here, status: "online", exec_mode: "fork_mode", autorestart: true, vizion: true,
         pm_err_log_path: "\($pm2)/logs/error.log", env: {PATH: env.PATH, TEST_ROOT: env.TEST_ROOT}
        } as $base |
        [(1, 0) as $i | $base * {name: "web", pm_exec_path: "\($here)/app.js", args: ["a b"],
            exec_interpreter: "node", exec_mode: "cluster_mode", NODE_APP_INSTANCE: $i,
            increment_var: "N", pm_out_log_path: "\($here)/out-\($i + 7).log", FLAT: "kept",
            kill_timeout: 3000, env: {N: (10 + $i), web: {}, unique_id: "x", SSH_TTY: "/dev/x"}}] +
        [{name: "idle"}, {name: "job", cron_restart: "0 0 1 1 *", autorestart: false} |
         $base * . * {pm_exec_path: "/usr/bin/bash", args: ["-c", "sleep 9"], status: "stopped"}]
    ' >"$HOME/.pm2/dump.pm2"
}

@test "import starts a dump's apps with their own environment" {
    write_dump
    CALLER=1 pm import
    assert_equal "$(pm jlist | jq -c 'map([.name, .pm2_env.status])')" \
        '[["web","online"],["web","online"],["idle","stopped"],["job","stopped"]]'
    assert_equal "$(jq -c '[.args, .cluster, (.env | .N, .FLAT, .web, .SSH_TTY, .CALLER)]' \
        "$TEST_ROOT/seen/web-1.json")" '[["a b"],true,"11","kept",null,null,null]'
    wait_until test -s out-1.log
    [[ ! -e $HOME/.pm2/logs ]]
}

@test "import --print gives a config file" {
    write_dump
    pm import --print >apps.json
    assert_equal "$(pm check apps.json --json |
        jq -c '.apps | map([.script, .instances, .kill_timeout, .schedule, .autostart])')" \
        "[[\"$SCRATCH/app.js\",2,3000,null,null],[\"sleep 9\",null,null,null,false],[\"sleep 9\",null,null,\"0 0 1 1 *\",null]]"
    run -1 pm import app.js
    assert_contains "$output" "is not a PM2 dump"
}

@test "export gives workloads, and nothing of the caller's environment" {
    SECRET=leak run -0 --separate-stderr pm export kubernetes "$FIXTURES/cluster.config.js" \
        --image shop:1 --json
    [[ $output != *leak* ]]
    assert_equal "$(jq -c '.items | map("\(.kind) \(.metadata.name)")' <<<"$output")" \
        '["Deployment web-shop","Service web-shop","Deployment web-shop-2","CronJob app-3am","Job migrate"]'
    assert_equal "$(jq -c '.items[0].spec | [.replicas, (.template.spec | .terminationGracePeriodSeconds,
        (.containers[0] | .command, .livenessProbe.httpGet, .resources.limits.memory))]' <<<"$output")" \
        $'[3,20,["node","./report.js","$$(HOME)"],{"port":8080,"path":"/up"},"300Mi"]'
    assert_equal "$(jq -r '.items[3].spec.schedule' <<<"$output")" "0 3 * * 0,6"
    assert_contains "${stderr?}" 'app "Web Shop": not carried over: watch'

    echo "{script: 'app.js', schedule: '*/5 * * * * *'}" >fast.json
    run -1 pm export kubernetes fast.json --image shop:1
    assert_contains "$output" "a CronJob cannot follow"
}

@test "export carries an https health check over" {
    echo "{script: 'app.js', port: 8443, health_check: 'https://localhost:8443/up'}" >tls.json
    run -0 --separate-stderr pm export kubernetes tls.json --image shop:1 --json
    assert_equal "$(jq -c '.items[0].spec.template.spec.containers[0].livenessProbe.httpGet' <<<"$output")" \
        '{"port":8443,"scheme":"HTTPS","path":"/up"}'
}
