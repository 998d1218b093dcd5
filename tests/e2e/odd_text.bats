#!/usr/bin/env bats
# Users' text stays text, all the way to the app and back, and through the stored list.
# shellcheck disable=SC2016 # the quoted text is for another shell
bats_load_library pm.bash

export ODD=$'a b "q" \'s\' %s%n $(touch pwned) `touch pwned` ../.. \e[31m \xff\xfe\nnext'

@test "arguments, variables and paths reach the app byte for byte, also after a restore" {
    mkdir -- "${ODD//\//}"
    cd -- "${ODD//\//}"
    printf '#!/bin/sh\nprintf "%%s|%%s|%%s" "$1" "$ODD" "$(pwd)" >"%s/seen"\nexec sleep 1000\n' "$SCRATCH" >app.sh
    pm start app.sh --min-uptime 50 -- "$ODD"
    pm update
    pm kill --keep-list
    rm "$SCRATCH/seen"
    env -u ODD pm resurrect
    wait_until test -s "$SCRATCH/seen"
    assert_equal "$(<"$SCRATCH/seen")" "$ODD|$ODD|$PWD"
    pm jlist | jq -e 'length == 1'
    for command in list 'describe app' 'env 0'; do
        # shellcheck disable=SC2086 # two words
        not grep -q $'\e' < <(pm $command)
    done
    assert_equal "$(find "$TEST_ROOT" -name pwned)" ''
}

@test "names that look alike get log files of their own, inside the home" {
    names=('a b' 'a-b' 'a_b' 'a/b' 'a%20b' '../a' '..' '$(id)' $'caf\xe9' 'café')
    for name in "${names[@]}"; do
        pm start 'sleep 1000' --name "$name" --no-wait
    done
    rpc list '{"detail":true}' | jq -r '.result[] | .out_log, .error_log' >paths
    assert_equal "$(sort -u paths | wc -l)" $((2 * ${#names[@]}))
    assert_equal "$(sed 's|/[^/]*$||' paths | sort -u)" "$PM_HOME/logs"
    for name in "${names[@]}"; do pm delete "$name"; done
    assert_equal "$(pm jlist)" '[]'
}
