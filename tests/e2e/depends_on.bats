#!/usr/bin/env bats

bats_load_library pm.bash
bats_load_library history.bash

setup() {
    pm_setup
    # It takes $PAUSE to get ready and to stop, so a neighbour that did not wait would be first.
    cat >app.sh <<'SH'
trap 'sleep "${PAUSE:-0}"; echo "$name stopped" >>order; exit' INT
sleep "${PAUSE:-0}"
echo "$name ready" >>order
echo '"ready"' >&"$NODE_CHANNEL_FD"
while :; do sleep 0.1; done
SH
}

# start_chain CODE: the job in the middle exits with that code.
start_chain() {
    start_apps <<JSON
[{"name": "web", "script": "app.sh", "wait_ready": true, "depends_on": ["db", "migrate"],
  "env": {"PAUSE": "0.1"}},
 {"name": "migrate", "script": "sleep 0.2; echo migrated >>order; exit $1",
  "autorestart": false, "depends_on": "db"},
 {"name": "db", "script": "app.sh", "wait_ready": true, "env": {"PAUSE": "0.3"}}]
JSON
}

order_is() {
    assert_equal "$(paste -sd, order)" "$1"
    rm order
}

@test "apps start after what they need, and stop before it" {
    start_chain 0
    order_is 'db ready,migrated,web ready'
    pm stop all
    order_is 'web stopped,db stopped'
    pm start all
    order_is 'db ready,migrated,web ready'
    pm restart all
    order_is 'web stopped,db stopped,db ready,migrated,web ready'
}

@test "stopping waits for a slow dependent" {
    start_apps <<'JSON'
[{"name": "db", "script": "app.sh", "wait_ready": true},
 {"name": "web", "script": "app.sh", "wait_ready": true, "depends_on": "db", "env": {"PAUSE": "0.3"}}]
JSON
    pm kill
    order_is 'db ready,web ready,web stopped,db stopped'
}

@test "the service keeps the order at boot" {
    start_chain 0
    rpc kill '{"keep_list":true}'
    rm order
    background pmd --service
    wait_until has_at_least order 3
    order_is 'db ready,migrated,web ready'
}

@test "a failed job holds back what depends on it" {
    run -1 start_chain 3
    assert_contains "$output" 'migrate'
    field_is web pid null
    assert_contains "$(instance_field web reason)" migrate
    order_is 'db ready,migrated'
}

@test "a cycle is named, also one that a later command closes" {
    run -1 start_apps <<'JSON'
[{"name": "a", "script": "app.sh", "depends_on": "b"}, {"name": "b", "script": "app.sh", "depends_on": "a"}]
JSON
    assert_contains "$output" 'a -> b -> a'
    start_apps <<'JSON'
[{"name": "a", "script": "app.sh", "depends_on": "b"}, {"name": "b", "script": "app.sh"}]
JSON
    pid=$(instance_field b pid)
    run -1 pm restart b --depends-on a
    assert_contains "$output" cycle
    field_is b pid "$pid"
}

@test "an unknown dependency is an error" {
    run -1 start_apps <<<'{"name": "web", "script": "app.sh", "depends_on": "nowhere"}'
    assert_contains "$output" nowhere
    test ! -e order
}

@test "a restart for a changed file does not start a dependency that was stopped by hand" {
    mkdir code
    pm start 'sleep 1000' --name database --min-uptime 50
    pm start 'sleep 1000' --name api --min-uptime 50 --depends-on database --watch --cwd code
    pm stop database
    touch code/changed
    wait_until field_is api restarts 1
    wait_until field_is api status online
    field_is database status stopped
}

@test "a dependency may write the env_file of the app that waits for it" {
    cat >pm.ini <<'END'
[app:secrets]
script = sleep 0.2; echo TOKEN=fetched >.env
autorestart = false
[app:api]
script = sleep 1000
min_uptime = 50
env_file = .env
depends_on = secrets
END
    pm start pm.ini
    grep -qzx TOKEN=fetched "/proc/$(instance_field api pid)/environ"
}

@test "the end of a long chain names the cause at its start, briefly" {
    printf '[app:a0]\nscript = false\n' >pm.ini
    for i in $(seq 300); do printf '[app:a%d]\nscript = sleep 1000\ndepends_on = a%d\n' "$i" $((i - 1)); done >>pm.ini
    run -1 pm start pm.ini
    pm stop a0
    wait_until field_is a300 reason 'waits for a299: waits for a0, which is stopped'
}
