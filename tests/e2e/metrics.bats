#!/usr/bin/env bats

bats_load_library pm.bash
bats_load_library history.bash

listen() {
    port=$(free_port)
    background pm metrics --listen "$port"
    wait_until port_open "$port"
}

scrape_has() {
    curl -sf "http://127.0.0.1:$port/metrics" | grep -qxF "$1"
}

@test "promtool accepts the metrics, whatever the names" {
    command -v promtool >/dev/null || skip "needs promtool"
    start_apps <<JSON
[{"name": "a\"b\\\\c{é}", "script": "$FIXTURES/health_server.js", "port": $(free_port),
  "health_check": "/health"},
 {"name": "off", "script": "sleep 600", "autostart": false}]
JSON
    pm metrics >text
    promtool check metrics <text
    for metric in restarts_total uptime_seconds cpu_percent memory_bytes dropped_log_bytes_total; do
        grep -F "pm_$metric"'{name="a\"b\\c{é}",id="0"} ' text
    done
    grep -xF 'pm_healthy{name="a\"b\\c{é}",id="0"} 1' text
    grep -xF 'pm_status{name="off",id="1",status="stopped"} 1' text
    grep -q '^pm_loop_lag_seconds' text
    assert_equal "$(pm metrics --json | jq length)" "$(grep -vc '^#' text)"
}

@test "--listen keeps to loopback and outlasts the daemon" {
    start_apps <<<'{"name": "a", "script": "sleep 600"}'
    listen
    grep -q "0100007F:$(printf %04X "$port") 00000000:0000 0A" /proc/net/tcp
    run -1 pm metrics --listen "$port"
    assert_contains "$output" 'already in use'
    pm restart a
    crash_daemon
    scrape_has 'pm_restarts_total{name="a",id="0"} 1'
    pm kill
    scrape_has 'pm_up 0'
    pm ping
    scrape_has 'pm_up 1'
}

@test "CPU is that of now straight after a takeover" {
    pm start 'until test -e rest; do :; done; touch resting; exec sleep 600' --name worker --no-wait
    wait_until field_is worker 'uptime > 2500 and .cpu > 0' true
    touch rest
    wait_until test -e resting
    pm update
    field_is worker 'cpu <= 10' true
}
