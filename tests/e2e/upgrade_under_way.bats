#!/usr/bin/env bats
# What the last release had begun is finished after `pm update`.
# shellcheck disable=SC2016 # the quoted text is for jq or another shell
bats_load_library pm.bash
bats_load_library history.bash
bats_load_library upgrade.bash

@test "a reload" {
    cat >app.js <<'JS'
const fs = require('fs');
fs.appendFileSync('started', `${process.pid}\n`);
const poll = setInterval(() => {
    if (fs.existsSync('hold')) return;
    clearInterval(poll);
    require(`${process.env.FIXTURES}/pid_server.js`);
}, 10);
JS
    port=$(free_port)
    PORT=$port pm start app.js -i 2 --min-uptime 300
    wait_until field_is app 'ports[0]' "$port"
    load_start "http://127.0.0.1:$port/" --clients 2
    load_start "http://127.0.0.1:$port/" --clients 2 --new-connections
    old=$(instance_field app pid)
    touch hold
    background rpc reload '{"targets":["app"]}'
    wait_until has_at_least started 3
    upgrade
    assert_equal "$(instance_field app pid)" "$old"
    rm hold
    for pid in $old; do wait_until replaced app "$pid"; done
    load_stop
    assert_equal "$(instance_field app pid | sort)" "$(tail -n +3 started | sort)"
}

@test "a stop, with no second signal, and its kill_timeout" {
    start_apps <<'JSON'
[{"name": "slow", "kill_timeout": "10m",
  "script": "trap 'echo >>signals' INT; touch slow; until test -e quit; do sleep 0.02; done; echo bye"},
 {"name": "deaf", "kill_timeout": "3s", "script": "trap '' INT TERM; touch deaf; exec sleep 1000"}]
JSON
    wait_until test -e slow -a -e deaf
    slow=$(instance_field slow pid) deaf=$(instance_field deaf pid)
    background released_pm stop all
    stop=$!
    wait_until test -s signals
    upgrade
    wait_until not alive "$deaf"
    history_has deaf SIGKILL
    field_is slow status stopping
    field_is slow pid "$slow"
    touch quit
    wait "$stop"
    field_is slow status stopped
    field_is slow exit_code 0
    assert_equal "$(wc -l <signals)" 1
    wait_until grep -qx bye "$PM_HOME/logs/slow-out.log"
}

@test "a setup step, which runs once" {
    echo 'echo $$ >>steps; until test -e quit; do sleep 0.02; done; echo migrated' >migrate.sh
    port=$(free_port)
    PORT=$port pm start "sh migrate.sh && node $FIXTURES/pid_server.js" --name web -i 2 --no-wait
    wait_until test -s steps
    upgrade
    alive "$(<steps)"
    not port_open "$port"
    touch quit
    pm wait web
    wait_until curl -sf "http://127.0.0.1:$port/"
    assert_equal "$(wc -l <steps)" 1
    field_is web restarts 0
    wait_until grep -qx migrated "$PM_HOME"/logs/web-out*.log
}
