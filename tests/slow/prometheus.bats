#!/usr/bin/env bats

bats_load_library pm.bash

online_count_is() {
    curl -sfG "http://127.0.0.1:$web/api/v1/query" \
        --data-urlencode 'query=sum(pm_status{name="worker",status="online"})' |
        jq -e --arg count "$1" '.data.result[0].value[1] == $count' >/dev/null
}

@test "Prometheus scrapes an exporter that pm itself runs" {
    command -v prometheus >/dev/null || skip "needs prometheus"
    exporter=$(free_port)
    web=$(free_port)
    pm start 'sleep 600' --name worker -i 3
    pm start pm --name metrics -- metrics --listen "$exporter"
    cat >prometheus.yml <<YAML
scrape_configs:
  - {job_name: pm, scrape_interval: 1s, static_configs: [{targets: ["127.0.0.1:$exporter"]}]}
YAML
    background prometheus --config.file=prometheus.yml --storage.tsdb.path=data \
        --web.listen-address="127.0.0.1:$web" --log.level=warn
    wait_until -t 60 online_count_is 3
    pm stop 0
    wait_until online_count_is 2
}
