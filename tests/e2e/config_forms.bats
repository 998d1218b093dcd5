#!/usr/bin/env bats
# The ways in which people write config files, checked by what the app receives.

bats_load_library pm.bash

setup() {
    pm_setup
    cp "$FIXTURES/report.js" app.js
}

# seen NAME[-INSTANCE] FILTER
seen() {
    local report=$TEST_ROOT/seen/$1.json
    [[ $1 == *-[0-9] ]] || report=$TEST_ROOT/seen/$1-0.json
    wait_until test -e "$report"
    jq -cr "$2" "$report"
}

# A stand-in for an interpreter or a command, which tells the app how it was called.
fake_program() {
    mkdir -p "$(dirname "$1")"
    printf '#!/bin/sh\nCALLED="%s $*" exec node %s\n' "${1##*/}" "$SCRATCH/app.js" >"$1"
    chmod +x "$1"
}

@test "every top level gives its apps" {
    echo '{"apps": [{"name": "list", "script": "app.js"}]}' >list.json
    echo '{"apps": {"name": "single", "script": "app.js"}}' >single.json
    echo '{"pm2": [{"name": "old", "script": "app.js"}]}' >old.json
    echo '[{"name": "array", "script": "app.js"}]' >ARRAY.JSON
    echo 'module.exports = {name: "bare", script: "app.js"}' >bare.config.cjs
    echo 'export default {apps: [{name: "default", script: "app.js"}]}' >default.config.mjs
    echo 'export const apps = [{name: await "named", script: "app.js"}]' >named.config.mjs
    echo 'module.exports = {deploy: {production: {host: "h"}}}' >deploy.config.js
    run -0 pm start ./*.json ARRAY.JSON ./*.config.*
    assert_contains "$output" "deploy.config.js: it declares no apps"
    for name in list single old array bare default named; do
        assert_equal "$(seen $name .cwd)" "$SCRATCH"
    done
}

@test "JavaScript computes values, may print, and passes on what it adds to process.env" {
    echo '{"name": "shop", "version": "1.2.3"}' >package.json
    cat >ecosystem.config.js <<'EOF'
process.env.LOADED = 'as dotenv does';
console.log('a config that prints');
setInterval(() => {}, 1000);
const { name, version } = require('./package.json');
const common = { script: require('path').join(__dirname, 'app.js'), port: undefined };
const env = { version, CPUS: require('os').cpus().length > 0, FROM: process.env.CALLER, NO: undefined,
              LIVE: process.argv.includes('--json') };
module.exports = { apps: [{ ...common, name, env, max_restarts: Infinity, ignore_watch: [/x/i] }] };
EOF
    CALLER=shell run -0 --separate-stderr pm start --json
    jq -e . <<<"$output"
    assert_equal "$(seen shop '.env | [.version, .CPUS, .FROM, .NO, .PORT, .LOADED, .LIVE]')" \
        '["1.2.3","true","shell",null,null,"as dotenv does","true"]'
    assert_equal "$(instance_field shop 'settings.ignore_watch[0]')" /x/i
}

@test "JSON takes comments and JSON5 without Node, and expressions with it" {
    cat >loose.json5 <<'EOF'
// A comment
{ apps: [ { name: 'loose', script: 'app.js', /* another */ args: ['a // b',], }, ], }
EOF
    echo '{name: "sum", script: "app.js", env: {A: process.env.CALLER, B: 6 * 7}}' >sum.json
    CALLER=shell pm start loose.json5 sum.json
    assert_equal "$(seen loose .args)" '["a // b"]'
    assert_equal "$(seen sum '.env | [.A, .B]')" '["shell","42"]'

    run -0 env PATH=/none "$PM_PREFIX/bin/pm" stop loose.json5
    run -1 env PATH=/none "$PM_PREFIX/bin/pm" stop sum.json
    assert_contains "$output" "sum.json:1: process.env.CALLER is not JSON"
    assert_contains "$output" "there is no node on PATH"
}

@test "YAML, INI and standard input, as editors save them" {
    printf '%s\r\n' 'base: &base' '  script : app.js # the server' '  env_x: {}' 'apps:' \
        '  - <<: *base' '    name: yaml' '    autorestart: yes' '    env: {V: 1.10, T: True}' \
        '    node_args:' '      - -r' >apps.yml
    printf '      - os' >>apps.yml
    long=$(printf %0500d 1)
    printf '\xef\xbb\xbf[app:ini]\r\n\tscript = app.js\r\n\r\n\tenv.L = %s\r\n\tTime = True' "$long" >pm.ini
    pm start apps.yml pm.ini
    echo "{name: 'piped', script: 'app.js'}" | pm start -
    assert_equal "$(seen yaml '[.nodeArgs[-2:], .env.V, .env.T]')" '[["-r","os"],"1.10","true"]'
    assert_equal "$(seen ini .env.L)" "$long"
    assert_equal "$(seen piped .cwd)" "$SCRATCH"
}

@test "instances as text, 0 or negative, also for an app that never listens" {
    cat >apps.json <<'EOF'
[{name: 'two', script: 'app.js', instances: '2', min_uptime: 100, env: {NO_LISTEN: 1}},
 {name: 'max', script: 'app.js', instances: 'max', exec_mode: 'fork'},
 {name: 'zero', script: 'app.js', instances: 0},
 {name: 'less', script: 'app.js', instances: -1}]
EOF
    taskset -c "$(grep -Po 'Cpus_allowed_list:\s*\K\d+' /proc/self/status)" pm start apps.json
    assert_equal "$(pm jlist | jq -c 'map(.name)')" '["two","two","max","zero","less"]'
    assert_equal "$(seen two-1 .cluster) $(seen max .cluster) $(seen zero .cluster)" "true false true"
}

@test "a script may be a package manager, a command, a program on PATH or any file" {
    echo '{"scripts": {"start": "node app.js s", "start:prod": "node app.js prod"}}' >package.json
    for program in bin/java bin/yarn bin/pnpm bin/bun node_modules/.bin/next plain; do
        fake_program $program
    done
    echo 'import "./app.js"' >module.mjs
    touch typed.ts
    mkdir site && echo home >site/index.html
    port=$(free_port)
    cat >apps.json <<EOF
[{name: 'npm', script: 'npm', args: 'start'},
 {name: 'cluster', script: 'npm run start:prod', instances: 2},
 {name: 'yarn', script: 'yarn', args: 'start'},
 {name: 'pnpm', script: 'pnpm', args: ['run', 'start']},
 {name: 'next', script: 'next start'},
 {name: 'bin', script: 'node_modules/.bin/next', args: 'dev'},
 {name: 'java', script: 'java', args: '-jar a.jar'},
 {script: 'plain'}, {script: 'module.mjs'}, {script: 'typed.ts'},
 {script: 'serve', env: {PM2_SERVE_PATH: 'site', PM2_SERVE_PORT: $port, PM2_SERVE_SPA: true}}]
EOF
    PATH=$SCRATCH/bin:$PATH npm_config_update_notifier=false pm start apps.json
    assert_equal "$(seen npm .args) $(seen cluster-1 '[.args, .cluster]')" '["s"] [["prod"],true]'
    assert_equal "$(seen yarn .env.CALLED), $(seen pnpm .env.CALLED)" "yarn start, pnpm run start"
    assert_equal "$(seen next .env.CALLED), $(seen bin .env.CALLED)" "next start, next dev"
    assert_equal "$(seen java .env.CALLED), $(seen plain .env.CALLED)" "java -jar a.jar, plain "
    assert_equal "$(seen typed .env.CALLED) $(seen module .args)" "bun $SCRATCH/typed.ts []"
    assert_equal "$(curl -s "http://127.0.0.1:$port/any/route")" home
}

@test "an interpreter may be none, a name, or a path" {
    for program in bin/php venv/bin/python3 node_modules/.bin/ts-node "$HOME/bin/own" direct; do
        fake_program "$program"
    done
    echo "CALLED=\${BASH_VERSION:+bash} exec node app.js" >main
    cat >apps.json <<'EOF'
[{name: 'none', script: 'direct', interpreter: 'none', args: 'a'},
 {name: 'php', script: 'main', exec_interpreter: 'php', interpreter_args: '-d x=1'},
 {name: 'venv', script: 'main', interpreter: './venv/bin/python3'},
 {name: 'ts', script: 'main', interpreter: './node_modules/.bin/ts-node'},
 {name: 'bash', script: 'main', interpreter: '/bin/bash'},
 {name: 'own', script: 'main', interpreter: '~/bin/own'}]
EOF
    PATH=$SCRATCH/bin:$PATH pm start apps.json
    assert_equal "$(for app in none php venv ts bash own; do seen $app .env.CALLED; done)" "direct a
php -d x=1 $SCRATCH/main
python3 $SCRATCH/main
ts-node $SCRATCH/main
bash
own $SCRATCH/main"
}

@test "arguments, variables and profiles arrive as PM2 gives them" {
    printf 'FILE="from file"\nBOTH=file\n' >.env
    cat >ecosystem.config.js <<'EOF'
module.exports = {
  apps: [
    { name: 'text', script: 'app.js', args: `-t "a b" --k='c d' $HOME`, port: '8080',
      node_args: '--no-warnings', interpreter_args: '--no-deprecation', env_file: ['.env', 'gone'],
      env: { N: 1, B: false, O: { a: [1] }, BOTH: 'env', PORT: 1, LAST: 'env' },
      env_production: { LAST: 'profile' }, env_test: { TEST: 1 } },
    { name: 'list', script: 'app.js', args: ['', 'a b', 3], node_args: '', append_env_to_name: true,
      env_production: { ONLY: 1 } },
    { name: 'left out', script: 'app.js' },
  ],
  deploy: { production: { env: { LAST: 'deploy', BOTH: 'deploy' } } },
};
EOF
    run -0 pm start ecosystem.config.js --env production --only text,list
    assert_contains "$output" "$SCRATCH/gone does not exist"
    assert_equal "$(seen text .args)" $'["-t","a b","--k=\'c d\'","$HOME"]'
    assert_equal "$(seen text '.nodeArgs[-1]')" --no-warnings
    assert_equal "$(seen text '.env | [.N, .B, .O, .PORT, .FILE, .BOTH, .LAST, .TEST]')" \
        '["1","false","{\"a\":[1]}","8080","from file","deploy","profile",null]'
    assert_equal "$(seen list-production '[.args, .env.ONLY]')" '[["","a b","3"],"1"]'
    assert_equal "$(pm jlist | jq length)" 2
}

@test "aliases, log paths and unusual names" {
    cat >apps.json <<'EOF'
[{name: 'My App: v1.2', script: 'app.js', output: '~/out.log', error: '/dev/null',
  log_date_format: false, min_uptime: '10s', kill_signal: 'SIGTERM',
  health_check: {command: 'true', interval: 1000, timeout: 500, retries: 2}},
 {name: 42, script: 'app.js', instances: 2, mergeLogs: true, out: 'new/folder/all.log',
  watch: 'src', ignore_watch: ['logs', '*.tmp', '[\\/\\\\]\\./']}]
EOF
    pm start apps.json
    wait_until grep -qx 'My App: v1.2 is up' "$HOME/out.log"
    wait_until awk 'END { exit NR != 2 }' new/folder/all.log
    assert_equal "$(instance_field 'My App: v1.2' 'settings | "\(.min_uptime) \(.kill_signal)"')" \
        "10000 SIGTERM"
    field_is 'My App: v1.2' health healthy
    field_is 42 watching true
}

@test "paths start from the caller's folder, or the file's if the script is only there" {
    mkdir -p project/sub
    cp app.js project/app.js
    cp app.js project/own.js
    cat >project/apps.json <<'EOF'
[{script: 'app.js'}, {script: 'own.js'}, {name: 'sub', script: '../own.js', cwd: 'sub'}]
EOF
    pm start project/sub/../apps.json
    assert_equal "$(seen app .cwd) $(seen own .cwd)" "$SCRATCH $SCRATCH/project"
    assert_equal "$(seen sub .cwd)" "$SCRATCH/project/sub"
    field_is app settings.config_file "$SCRATCH/project/apps.json"
}
