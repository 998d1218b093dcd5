#!/usr/bin/env bats
# The units' text. root/systemd.bats runs them.

bats_load_library pm.bash

# Any remark of systemd's about the file is a failure, except that on the tests' own user.
verify() {
    run -0 systemd-analyze verify --man=no "$@"
    assert_equal "$(grep -F pm.service <<<"$output" | grep -v 'Special user')" ""
}

@test "the printed and the shipped units pass systemd-analyze verify" {
    export XDG_RUNTIME_DIR=$SCRATCH
    pm startup --print >pm.service
    verify ./pm.service
    pm startup --print --user-unit >pm.service
    verify --user ./pm.service
    for manager in system user; do
        sed "s|\"[^\"]*/bin/|\"$PM_PREFIX/bin/|" "$PM_PREFIX/lib/systemd/$manager/pm.service" >pm.service
        verify "--$manager" ./pm.service
    done
    [[ ! -e $PM_HOME ]]
}

@test "the unit is for the caller, or for the user named" {
    run -0 pm startup systemd --print
    assert_contains "$output" $'\n'"User=$(id -un)"$'\n'"Environment=\"PM_HOME=$PM_HOME\""
    run -0 env -u PM_HOME pm startup --print -u root
    assert_contains "$output" "PM_HOME=$(getent passwd root | cut -d: -f6)/.pm"
    assert_contains "$output" /pm/apps.d
    run -0 pm startup --print -u daemon --hp /srv --service-name 'a/b c' --json
    assert_equal "$(jq -r .unit <<<"$output")" 'a\x2fb\x20c.service'
    assert_contains "$output" PM_HOME=/srv/.pm
}

@test "without root it prints one command, and exits 1" {
    run -1 --separate-stderr pm startup
    assert_equal "$output" "sudo env PM_HOME=$PM_HOME $(realpath "$PM_PREFIX")/bin/pm startup -u $(id -un)"
}

@test "what a unit cannot hold, an unknown user and another init system are refused" {
    PM_HOME=$'/srv/\xff' run -1 pm startup --print
    assert_contains "$output" UTF-8
    run -1 pm startup --print -u no-such-user
    assert_contains "$output" no-such-user
    run -2 pm startup launchd
}
