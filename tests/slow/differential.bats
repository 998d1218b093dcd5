#!/usr/bin/env bats
# The same files and commands through PM2 and pm. What may differ is in docs/migrating.md.
# shellcheck disable=SC2317 # compare() calls each scenario

bats_load_library pm.bash

setup() {
    pm_setup
    [[ -x $NODE_MODULES/.bin/pm2 ]] || skip "needs: npm install --prefix tests"
    export PM2_HOME=$TEST_ROOT/pm2 PM2_DISCRETE_MODE=true PM2_DISABLE_VERSION_CHECK=1 \
        PM2_NO_INTERACTION=true CALLER_KEPT=1 CALLER_DROPPED=1
    cp "$FIXTURES/report.js" app.js
}

teardown() {
    if [[ -e ${PM2_HOME:-}/pm2.pid ]]; then
        "$NODE_MODULES/.bin/pm2" kill >/dev/null
    fi
    pm_teardown
}

has_reports() {
    local reports=("$TEST_ROOT"/seen/*.json)
    [[ -e ${reports[0]} && ${#reports[@]} -ge $1 ]]
}

# Prints jlist's fields and what the apps saw. Ids follow the order of starting, which differs.
snapshot() {
    local manager=$1 home=$2 list
    list=$("$manager" jlist)
    wait_until has_reports "$(jq 'map(select(.pm2_env.status == "online")) | length' <<<"$list")"
    {
        jq -S 'map(.pm2_env | {name, namespace, status, exec_mode, instances, pm_exec_path, pm_cwd,
                   exec_interpreter, args: (.args // []), node_args, autorestart, restart_time, version,
                   watch: (.watch // false), kill_timeout, max_memory_restart, max_restarts, min_uptime, cron_restart,
                   time, pm_out_log_path, pm_err_log_path, pm_log_path, pm_pid_path,
                   NODE_APP_INSTANCE, PORT: (.PORT | tostring)}) |
               sort_by(.name, .NODE_APP_INSTANCE)' <<<"$list"
        jq -S '{args, cwd, cluster, nodeArgs: (.nodeArgs | map(select(startswith("--no-")))),
                env: (.env | with_entries(select(.key | test(
                    "^(T_|CALLER_|(PORT|NODE_ENV|NODE_APP_INSTANCE|name|namespace|exec_mode|pm_cwd|pm_exec_path|instances)$)"
                ))))}' "$TEST_ROOT"/seen/*.json
    } | sed -E "s|$home|HOME|; s/-[0-9]+\.(log|pid)/-ID.\1/"
}

# compare FUNCTION: runs it with each manager's command as its argument.
compare() {
    "$1" "$NODE_MODULES/.bin/pm2" >/dev/null
    snapshot "$NODE_MODULES/.bin/pm2" "$PM2_HOME" >pm2.txt
    "$NODE_MODULES/.bin/pm2" kill >/dev/null
    rm -r "$TEST_ROOT/seen"
    "$1" pm >/dev/null
    snapshot pm "${PM_HOME?}" >pm.txt
    grep -q '"cwd"' pm.txt
    diff -U6 pm2.txt pm.txt
}

@test "an ecosystem file with a profile" {
    mkdir sub
    cp app.js sub
    echo '{"version": "1.2.3"}' >package.json
    cat >ecosystem.config.js <<'EOF'
process.env.T_LOADED = 'by the config';
module.exports = {
  apps: [
    { name: 'web', script: 'app.js', instances: '2', args: `-t "a b" --k='c d' $HOME \\x ""`,
      env: { T_N: 1.5, T_B: false, T_O: { a: [1] }, T_NULL: null, T_NO: undefined, PORT: 4000, T_LAST: 1 },
      env_production: { NODE_ENV: 'production', T_LAST: 3 }, increment_var: 'PORT',
      maxMemoryRestart: '200M', killTimeout: '3000', min_uptime: '10s', max_restarts: 5 },
    { script: 'app.js', cwd: 'sub', args: ['x y', '-z'], interpreter_args: '--no-warnings',
      port: '8080', env: { PORT: 1 }, output: 'logs/o.log', error: '/dev/null', log: true,
      filter_env: ['DROPPED'], namespace: 'back', time: true, cron: '0 0 1 1 *' },
    { name: 'one', script: './app.js', instances: 1, combine_logs: true, watch: ['src'] },
    { name: 'forks', script: 'app.js', instances: 2, exec_mode: 'fork', autorestart: false },
    { name: 'all-cpus', script: 'app.js', instances: 'max', pid_file: 'run/app.pid' },
  ],
  deploy: { production: { env: { T_LAST: 2, T_DEPLOY: 2 } } },
};
EOF
    scenario() { "$1" start ecosystem.config.js --env production; }
    compare scenario
}

@test "YAML, loose JSON and standard input" {
    cat >apps.yml <<'EOF'
base: &base
  script : app.js # the server
  env: {T_TRUE: True, T_YES: yes, T_HEX: 0x10, T_EMPTY: , T_TEXT: '007', T_FLOAT: 2.5}
apps:
  - <<: *base
    name: yaml
    args:
      - -r
      - two words
  - {<<: *base, name: skipped}
EOF
    echo "// c
        {name: 'json', script: 'app.js', env: {T_SUM: 6 * 7, T_FROM: process.env.CALLER_KEPT,},}" >app.json
    scenario() {
        "$1" start apps.yml --only yaml
        "$1" start app.json
        echo '[{"name": "piped", "script": "app.js"}]' | "$1" start -
    }
    compare scenario
}

@test "flags, then restart, reload, stop and delete" {
    scenario() {
        # PM2's cluster workers would also get the variables of the call that starts its daemon.
        "$1" ping
        T_FIRST=1 "$1" start app.js -- one "two words"
        "$1" start app.js -n web -i 2 --node-args=--no-warnings --max-memory-restart 1G -k 2000
        "$1" start app.js --name idle --namespace jobs --no-autorestart
        "$1" start app.js --name gone
        wait_until has_reports 5
        rm -r "$TEST_ROOT/seen"
        T_IGNORED=1 "$1" restart app -- three
        "$1" reload web
        "$1" stop jobs
        "$1" delete gone
    }
    compare scenario
}
