# pm logs.
# shellcheck disable=SC2016 # the apps' code is expanded by the apps

bats_load_library pm.bash
bats_load_library logs.bash

start_talker() {
    start_sh app 'seq 20; echo oops >&2'
    wait_until grep -qs oops "$PM_HOME/logs/app-error.log"
    wait_until has_lines 20 "$PM_HOME/logs/app-out.log"
}

@test "the last lines, in each form" {
    start_talker
    run -0 --separate-stderr pm logs app --nostream
    assert_equal "$output" "$(printf '0|app      | %s\n' {6..20} oops)"
    run -0 --separate-stderr pm logs --nostream --raw --lines 2
    assert_equal "$output/${stderr-}" $'19\n20/oops'
    assert_equal "$(pm logs 0 --nostream --raw --out --lines 3 --grep '^1?5$')" $'5\n15'
    assert_equal "$(pm logs --nostream --raw --lines 2 --grep 2)" $'12\n20'
    assert_equal "$(pm logs --nostream --json --err | jq -c 'del(.timestamp)')" \
        '{"message":"oops\n","type":"err","process_id":0,"app_name":"app"}'
    assert_equal "$(pm logs --nostream --format --err --timestamp '[T]')" \
        'timestamp=T app=app id=0 type=error message=oops'
    assert_contains "$(pm logs pm --nostream)" 'pm         | '
}

@test "mistakes are named" {
    run -1 pm logs nope --nostream
    assert_contains "$output" nope
    run -2 pm logs --grep '('
    run -2 pm logs --lines=-1
}

@test "a shared file is shown once, and a device not at all" {
    start_sh app 'echo hello' -i 2 --merge-logs -o shared -e /dev/stdout
    wait_until has_lines 2 shared
    assert_equal "$(pm logs app --nostream)" $'*|app      | hello\n*|app      | hello'
    run -0 pm logs app --nostream --err
    assert_contains "$output" 'no file'
}

@test "on a terminal colours are kept and other control codes spelled out" {
    start_sh app 'printf "\e[31mred\t\e]0;title\a needle\n"' -o out
    wait_until has_lines 1 out
    TERM=xterm run -0 script -qec 'pm logs -s app --nostream --highlight needle' /dev/null
    assert_contains "$output" $'\e[31mred\t\\x1b]0;title\\x07 \e[7mneedle\e[27m'
}

@test "the tail of a 10 GB file comes without reading it" {
    truncate -s 10G huge
    start_sh app 'printf "\na\nb\n"' -o huge
    wait_until eval 'tail -n 1 huge | grep -qa b'
    assert_equal "$(ulimit -t 1 && pm logs --nostream --raw --lines 2)" $'a\nb'
    rm huge
}

@test "it ends quietly under head, also when no more lines come" {
    start_talker
    start_sh flood 'numbered_lines write 1000000 100 1000'
    for target in app flood; do
        run -0 --separate-stderr bash -o pipefail -c "pm logs $target --raw --out | head -n 1"
        assert_equal "${#lines[@]}/${stderr-}" 1/
    done
}

@test "it follows through rotation, flush, restart, update and a kill of the daemon" {
    start_sh app "$ECHO_APP" --log-max-size 1K --log-retain 99
    say '0\n'
    background pm logs app --raw >seen
    wait_until has_lines 1 seen
    say "$(seq 2000)\n"
    wait_until has_lines 2001 seen
    pm flush
    pm restart -s app --no-wait
    say '2001\n'
    pm update -s
    say '2002\n'
    wait_until has_lines 2003 seen
    kill -KILL "$(daemon_pid)"
    say 'prompt: '
    wait_until file_is seen "$(seq 0 2002)\nprompt: "
    pm kill
    wait "${BACKGROUND_PIDS[0]}"
}

@test "new instances are followed from their first line" {
    start_sh old 'echo "run of $pm_id"'
    wait_until has_lines 1 "$PM_HOME/logs/old-out.log"
    pm delete -s old
    background pm logs --out --timestamp '[T]' >seen 2>notices
    wait_until grep -q following notices
    start_sh old 'echo again'
    wait_until grep -q again seen
    pm update -s
    start_sh new 'echo first' -i 2
    wait_until has_lines 3 seen
    assert_equal "$(tr -d '0-9 ' <seen)" $'T|old|again\nT|new|first\nT|new|first'
}

@test "a stuck reader holds nothing up, and misses nothing" {
    start_sh app 'echo; until [[ -e go ]]; do sleep 0.05; done; numbered_lines write 50000 50' \
        -o out --log-max-size 1M
    background pm logs app --raw >seen
    wait_until has_lines 1 seen
    kill -STOP $!
    touch go
    wait_until ends_with_number 50000 out
    kill -CONT $!
    wait_until ends_with_number 50000 seen
    assert_equal "$(tail -n +2 seen | numbered_lines check)" "$(flawless 50000)"
}

@test "with --host it runs on the far side, whose shell sees no argument" {
    start_talker
    mkdir bin
    printf '#!/bin/sh\necho "$*" >ssh-arguments\nexec sh -c "$4"\n' >bin/ssh
    chmod +x bin/ssh
    PATH=$PWD/bin:$PATH run -0 pm --host far logs app --nostream --raw --grep '^17$|; $(x)'
    assert_equal "$output" 17
    assert_equal "$(<ssh-arguments)" '-T -- far pm logs --from-stdin'
}
