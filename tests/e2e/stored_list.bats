#!/usr/bin/env bats
# The list outlasts a power cut.
bats_load_library pm.bash
bats_load_library power.bash

nap() {
    pm start 'sleep 1000' --min-uptime 50 --name "$@"
}

statuses() {
    pm jlist | jq -r 'map("\(.name)=\(.pm2_env.status)") | join(" ")'
}

@test "after a boot the apps are listed as stopped, and resurrect starts those that ran" {
    SECRET=kept nap one
    nap two
    nap three
    pm stop two
    pm delete three
    assert_equal "$(stat -c %a "$PM_HOME/apps.jsonl")" 600
    cut_power
    assert_equal "$(statuses)" 'one=stopped two=stopped'
    nap four
    cut_power
    pm resurrect
    assert_equal "$(statuses)" 'one=online two=stopped four=online'
    grep -qzx SECRET=kept "/proc/$(instance_field one pid)/environ"
}

@test "the first write of the list, and one that is appended, each outlast a power cut" {
    nap one
    cut_power
    assert_equal "$(statuses)" one=stopped
    nap two
    file=$(stat -c %i "$PM_HOME/apps.jsonl")
    nap three
    assert_equal "$(stat -c %i "$PM_HOME/apps.jsonl")" "$file"
    cut_power
    assert_equal "$(statuses)" 'one=stopped two=stopped three=stopped'
}

@test "a snapshot, and the list that kill has emptied, outlast a power cut" {
    nap one
    pm save
    nap two
    pm save
    pm kill
    drop_unsynced
    assert_equal "$(statuses)" ''
    pm resurrect
    assert_equal "$(statuses)" 'one=online two=online'
}

@test "a snapshot that was cleared stays so after a power cut" {
    nap one
    pm save
    pm cleardump
    cut_power
    test ! -e "$PM_HOME/snapshot.jsonl"
}

@test "what was stopped by hand stays stopped at boot, and what depends on it runs as before" {
    nap database
    nap cache
    nap api --depends-on database --depends-on cache
    pm start true --name nightly --schedule '0 3 * * *'
    pm stop database
    cut_power
    background pmd --service
    wait_until test -S "$PM_HOME/pm.sock"
    wait_until field_is api status online
    assert_equal "$(statuses)" 'database=stopped cache=online api=online nightly=stopped'
    field_is nightly reason null
    pm restart api
    field_is database status online
}

@test "only kill makes the next daemon start empty" {
    nap one
    keeper=$(keeper_pid)
    kill -TERM "$keeper"
    wait_until not alive "$keeper"
    assert_equal "$(statuses)" one=stopped
    pm kill
    assert_equal "$(statuses)" ''
}

@test "save, resurrect and cleardump" {
    nap one -i 2
    pm save
    nap unsaved
    pm kill
    pm save
    pm resurrect
    assert_equal "$(statuses)" 'one=online one=online'
    assert_equal "$(stat -c %a "$PM_HOME/snapshot.jsonl")" 600
    pm cleardump
    pm kill
    pm resurrect
    assert_equal "$(statuses)" ''
}

@test "a damaged list is set aside as it was, what can be read is kept, and the user is told" {
    nap one
    nap two
    cut_power
    sed -i '/app:one/s/"spec"/spoilt/' "$PM_HOME/apps.jsonl"
    sync_home
    cp "$PM_HOME/apps.jsonl" damaged
    run -0 pm list
    assert_contains "$output" "$PM_HOME/apps.jsonl.damaged-"
    cmp damaged "$PM_HOME"/apps.jsonl.damaged-*
    nap three
    cut_power
    assert_equal "$(statuses)" 'two=stopped three=stopped'
}

@test "a write that fails is reported, leaves the last good list, and is made up for" {
    nap one
    mkdir "$PM_HOME/apps.jsonl.new"
    chmod 400 "$PM_HOME/apps.jsonl"
    cp "$PM_HOME/apps.jsonl" good
    run -1 nap two
    assert_contains "$output" 'cannot be stored'
    cmp good "$PM_HOME/apps.jsonl"
    rmdir "$PM_HOME/apps.jsonl.new"
    wait_until grep -q app:two "$PM_HOME/apps.jsonl"
}

@test "300 apps are one write with one copy of the environment, and a change appends only itself" {
    for i in $(seq 300); do printf '[app:a%d]\nscript = sleep\nargs = 1000\n' "$i"; done >many.ini
    pm start many.ini --no-wait
    (($(grep -cx '{}' "$PM_HOME/apps.jsonl") <= 3))
    assert_equal "$(grep -c '"key":"env:' "$PM_HOME/apps.jsonl")" 1
    pm stop a1
    before=$(wc -l <"$PM_HOME/apps.jsonl")
    pm stop a7
    assert_equal "$(wc -l <"$PM_HOME/apps.jsonl")" $((before + 2))
}
