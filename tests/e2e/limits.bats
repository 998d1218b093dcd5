#!/usr/bin/env bats
# Past each limit of a config comes a quick refusal, under a cap on memory and CPU time.
# shellcheck disable=SC2016 # the quoted text is for another shell
bats_load_library pm.bash

# refused FILE TEXT
refused() {
    # A sanitizer reserves terabytes of address space.
    local memory=300000
    sanitized && memory=unlimited
    run -1 bash -c 'ulimit -v "$0" -t 20 && exec pm start "$1"' "$memory" "$1"
    assert_contains "$output" "$2"
    [[ ! -e $PM_HOME/apps.jsonl ]]
}

@test "size" {
    truncate -s 10G huge.json
    refused huge.json 'huge.json: over the limit of 4 MiB'
    ln -s /dev/zero endless.ini
    refused endless.ini 'endless.ini: over the limit of 4 MiB'
}

@test "nesting" {
    head -c 1000000 /dev/zero | tr '\0' '[' | tee deep.json >deep.yml
    refused deep.json 'deep.json:1: nested over the limit of 64 levels'
    refused deep.yml 'deep.yml:1: nested over the limit of 64 levels'
}

@test "YAML aliases" {
    {
        echo 'a0: &a0 [x, x, x, x, x, x, x, x, x]'
        for i in $(seq 30); do
            echo "a$i: &a$i [$(printf "*a$((i - 1)), %.0s" {1..8})*a$((i - 1))]"
        done
        echo 'apps: [{script: sleep, env: {BOMB: *a30}}]'
    } >bomb.yml
    refused bomb.yml 'bomb.yml:7: with its aliases written out, it is over the limit of 8 MiB'
}

@test "apps, instances and a name" {
    seq 10001 | sed 's/.*/[app:a&]\nscript = sleep/' >many.ini
    refused many.ini 'many.ini: over the limit of 10000 apps'
    echo '{"script": "sleep", "instances": 10001}' >wide.json
    refused wide.json 'instances: 10001 is over the limit of 10000'
    printf '{"script": "sleep", "name": "%0129d"}' 0 >named.json
    refused named.json 'name: it is over the limit of 128 bytes'
}
