#!/usr/bin/env bats
# The last release's files and CLI work with this daemon.
# shellcheck disable=SC2016 # the quoted text is for jq
bats_load_library pm.bash
bats_load_library history.bash
bats_load_library upgrade.bash

start_assorted() {
    SECRET=kept start_apps <<JSON
[{"name": "web", "script": "$FIXTURES/pid_server.js", "instances": 2, "port": $(free_port),
  "depends_on": "db", "max_memory_restart": "1G", "namespace": "shop"},
 {"name": "db", "script": "sleep", "args": ["1000"], "env": {"MODE": "é \"quoted\""}},
 {"name": "job", "script": "true", "schedule": "0 0 29 2 *"},
 {"name": "stopped", "script": "sleep 1000", "kill_timeout": "7s"}]
JSON
    pm stop stopped
}

settings() {
    rpc list '{"detail":true}' | jq -eSc '.result[] | [.name, .index, .status, .settings]' | sort
}

# assert_resurrected SETTINGS
assert_resurrected() {
    use_current_pm
    pm resurrect
    assert_daemon_from "$PM_PREFIX"
    assert_equal "$(settings)" "$1"
    grep -qzx SECRET=kept "/proc/$(instance_field db pid)/environ"
    not compgen -G "$PM_HOME/*.damaged-*"
}

@test "its stored list opens whole" {
    start_assorted
    before=$(settings)
    pm kill --keep-list
    assert_resurrected "$before"
}

@test "its snapshot opens whole" {
    start_assorted
    before=$(settings)
    pm save
    pm kill
    assert_resurrected "$before"
}

@test "its CLI drives this daemon" {
    "$PM_PREFIX/bin/pm" ping
    start_assorted
    pm start 'echo hello; exec sleep 1000' --name talker --min-uptime 50
    talks() { pm logs talker --nostream --raw | grep -qx hello; }
    wait_until talks
    for command in ping list status 'describe web' 'env 0' 'pid web' prettylist metrics \
        'apply apps.json --dry-run' 'apply apps.json' 'startOrReload apps.json --only db' \
        'reload web' 'scale web 1' 'restart db --update-env' 'sendSignal SIGCONT db' 'wait web' \
        'reset all' 'flush talker' flush reloadLogs 'stop stopped' 'delete talker' save 'delete all' \
        resurrect cleardump; do
        echo "pm $command"
        eval "pm $command" >/dev/null
    done
    assert_equal "$(pm jlist | jq -r 'map(select(.pm2_env.status == "online").name) | sort | join(" ")')" 'db web'
    background pm events db >shown
    restart_is_shown() { pm restart db >/dev/null && grep -q 'db.*exit' shown; }
    wait_until restart_is_shown
    assert_daemon_from "$PM_PREFIX"
    pm kill
    not daemon_pid
}

@test "an update back to it is refused, and harms no app" {
    start_server cluster numbered_server.js '{port: $port}'
    upgrade
    before=$(instances) daemon=$(daemon_pid)
    run -1 released_pm update
    assert_contains "$output" 'format version'
    assert_contains "$output" 'carries on'
    assert_equal "$(daemon_pid)" "$daemon"
    assert_logs_whole cluster
    crash_daemon
    assert_daemon_from "$PM_PREFIX"
    assert_equal "$(instances)" "$before"
    load_stop
}
