# --host, through an sshd of the test's own. It is here because "nobody" cannot log in.
bats_load_library pm.bash

# The hosts "one" and "two" are this machine, each with a home of its own.
setup() {
    require_root
    [[ -x /usr/sbin/sshd ]] || skip "needs sshd"
    pm_setup
    local port keys=$TEST_ROOT/ssh
    port=$(free_port)
    mkdir -p "$keys/bin" /run/sshd
    ssh-keygen -q -t ed25519 -N '' -f "$keys/key"
    background /usr/sbin/sshd -D -E "$keys/log" -f /dev/null -h "$keys/key" -p "$port" \
        -o ListenAddress=127.0.0.1 -o PidFile=none -o StrictModes=no -o PasswordAuthentication=no \
        -o "AuthorizedKeysFile=$keys/key.pub" -o 'AcceptEnv=PM_HOME HOME TEST_ROOT *SAN_OPTIONS'
    cat >"$keys/config" <<EOF
Host one
    SetEnv PM_HOME=$PM_HOME HOME=$HOME
Host two
    SetEnv PM_HOME=$TEST_ROOT/two HOME=$HOME
Host * !one !two
    Port $(free_port)
Host *
    HostName 127.0.0.1
    Port $port
    IdentityFile $keys/key
    UserKnownHostsFile $keys/known
    StrictHostKeyChecking accept-new
    KexAlgorithms curve25519-sha256
    SendEnv TEST_ROOT *SAN_OPTIONS
    BatchMode yes
    LogLevel error
EOF
    printf '#!/bin/sh\nexec %s -F %s "$@"\n' "$(command -v ssh)" "$keys/config" >"$keys/bin/ssh"
    chmod +x "$keys/bin/ssh"
    mkdir "$TEST_ROOT/far"
    cp "$FIXTURES/pid_server.js" "$TEST_ROOT/far/server.js"
    # With the chatter that login scripts often add.
    export PM_REMOTE_COMMAND="printf 'Welcome\n42\nno newline'; cd $TEST_ROOT/far && PATH=$PATH pm"
    PATH=$keys/bin:$PATH
    wait_until port_open "$port"
}

teardown() {
    [[ -z ${TEST_ROOT:-} ]] || PM_HOME=$TEST_ROOT/two pm kill
    pm_teardown
}

@test "commands work through ssh, without this shell's environment or folder" {
    # shellcheck disable=SC2016
    name='a b; $(touch oops)'
    LOCAL_SECRET=1 pm --host root@one start -s server.js --port 0 --name "$name"
    assert_equal "$(instance_field "$name" cwd)" "$TEST_ROOT/far"
    assert_equal "$(pm env 0 | grep -c -e LOCAL_SECRET -e "$SCRATCH")" 0
    printf '[app:filed]\nscript = server.js\nport = 0\n' >pm.ini
    pm --host one apply
    assert_equal "$(instance_field filed cwd)" "$TEST_ROOT/far"
    assert_equal "$(pm jlist | jq 'del(.[].pm2_env.config_file)' | grep -c "$SCRATCH")" 0
    run -1 pm --host one stop nobody
    pm --host one kill
    assert_equal "$(pm --host one kill --json)" '{"was_running":false}'
    [[ ! -e $TEST_ROOT/far/oops ]]
}

@test "list takes several hosts, and shows the rest when one is down" {
    pm start -s "$FIXTURES/pid_server.js" --name a --no-autostart
    PM_HOME=$TEST_ROOT/two pm start -s "$FIXTURES/pid_server.js" --name b --no-autostart
    run -1 --separate-stderr pm list --host one,closed --host two
    assert_equal "$(awk '{ print $1, $3 }' <<<"$output" | xargs)" "host name one a two b"
    assert_contains "${stderr?}" "cannot run pm on closed"
}

@test "a host is never taken for an option of ssh" {
    run -1 pm list --host=-V
    [[ $output != *OpenSSH* ]]
}
