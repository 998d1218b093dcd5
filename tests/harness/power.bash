# shellcheck shell=bash
# A power cut, after which $PM_HOME holds only what was synced. Load it after pm.bash.

setup() {
    pm_setup
    export SYNCED=$TEST_ROOT/synced LD_PRELOAD=$PM_TOOLS/record_syncs.so
    mkdir "$SYNCED"
}

cut_power() {
    local pids pid
    mapfile -t pids < <(keeper_pid && daemon_pid && rpc list | jq '.result[].pid // empty')
    kill -STOP "${pids[@]:0:2}"
    kill -KILL "${pids[@]}"
    for pid in "${pids[@]}"; do wait_until not alive "$pid"; done
    drop_unsynced
}

# The lock is kept, as one from another boot: that is the harder case.
drop_unsynced() {
    local lock names id name
    lock=$(sed 's/^[0-9a-f]*/0000000000000000/' "$PM_HOME/pm.lock")
    names=$SYNCED/names-$(stat -c %i "$PM_HOME")
    touch "$names"
    find "$PM_HOME" -maxdepth 1 -type f -delete
    while read -r id name; do
        touch "$SYNCED/data-$id"
        install -m 600 "$SYNCED/data-$id" "$PM_HOME/$name"
    done <"$names"
    echo "$lock" >"$PM_HOME/pm.lock"
    sync_home
}

# For what the test itself has written there.
sync_home() {
    find "$PM_HOME" -maxdepth 1 -type f -exec sync {} +
    sync "$PM_HOME"
}
