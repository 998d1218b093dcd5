#!/usr/bin/env bats
# The installed files do pm's main job. `make distcheck` runs this file on the tarball's.

bats_load_library pm.bash

@test "a copy of the install runs the sample config on all cores" {
    cp -rL "$PM_PREFIX" moved
    port=$(free_port)
    cd moved/share/doc/pm/examples
    sed -i "s/3000/$port/" pm.ini
    "$SCRATCH/moved/bin/pm" start pm.ini
    pids=$(instance_field web pid | sort)
    answers=$(for _ in $pids $pids $pids $pids; do curl -fsS "http://127.0.0.1:$port/"; done)
    assert_equal "$(awk '{ print $NF }' <<<"$answers" | sort -u)" "$pids"
}

@test "the samples' commented settings are real ones" {
    mkdir -m 700 "$PM_HOME"
    cp "$PM_PREFIX"/share/doc/pm/examples/* .
    sed -Ei 's/^;([^ ])/\1/; s/^uid.*//' pm.ini pm.conf
    touch api.py report.sh
    run -0 --separate-stderr pm check pm.ini
    not grep -i warning <<<"${stderr:-}"
    sed "s/deploy/$(id -gn)/" pm.conf >"$PM_HOME/pm.conf"
    pmd --detach
    assert_equal "$(rpc ping | jq -c .result.notices)" "[]"
}
