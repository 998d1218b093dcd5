# Help, mistakes, the manual and completions.
bats_load_library pm.bash

# A server is ready as soon as it listens, so starting one takes no waiting.
start_server() {
    PORT=0 pm start -s "$FIXTURES/pid_server.js" "$@"
}

@test "help and the version need no daemon" {
    for name in $(pm help --json | jq -r '.[].names[]'); do
        assert_contains "$(pm "$name" --help)" --json
    done
    assert_equal "$(pm -v)" "$(pm version --json | jq -r .version)"
    run -2 pm
    assert_contains "$output" "Usage: pm COMMAND"
    [[ ! -e $PM_HOME ]]
}

@test "help fits 80 columns" {
    assert_equal "$({ pm help && pm help start; } | awk 'length > 80')" ""
}

@test "a mistake exits 2 with a suggestion, and starts nothing" {
    run -2 --separate-stderr pm restrat web
    assert_equal "$output" ""
    assert_contains "${stderr?}" "did you mean 'restart'?"
    run -2 pm start app.js --max-memory-restrat 1G
    assert_contains "$output" "did you mean --max-memory-restart?"
    run -2 pm start app.js --kill-timeout soon
    assert_contains "$output" "--kill-timeout"
    run -2 pm install pm2-logrotate
    assert_contains "$output" "PM2's 'install' is not in pm"
    run -2 pm start
    run -2 pm scale web many
    run -2 pm list --sort size
    run -2 pm sendSignal SIGNOTHING web
    run -2 pm restart web --env production
    run -2 pm reload web --parallel 0
    [[ ! -e $PM_HOME ]]
}

@test "with --json a failure is JSON too" {
    run -1 --separate-stderr pm stop nobody --json
    assert_contains "$(jq -r .error <<<"$output")" nobody
}

@test "output that cannot be written is a failure" {
    run -1 sh -c 'pm help >/dev/full'
}

@test "the manual has every command, alias and flag" {
    manual=$PM_PREFIX/share/man/man1/pm.1
    for name in $(pm help --json | jq -r '.[].names[]'); do
        grep -Eq "^\.(It )?Cm (.* )?$name( |$)" "$manual" || assert_equal "" "$name"
    done
    # App flags are in pm.ini(5), under their keys.
    for flag in $(pm help --json | jq -r '[.[].flags[] | select(.key | not) | .name] | unique[]'); do
        grep -Eq -- "(Fl|,) -$flag( |$)" "$manual" || assert_equal "" "--$flag"
    done
}

@test "bash completes commands, flags, choices and app names" {
    complete_line() {
        # shellcheck disable=SC2016
        bash -c 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _pm pm; echo "${COMPREPLY[*]}"' \
            "$PM_PREFIX/share/bash-completion/completions/pm.bash" pm "$@"
    }
    assert_equal "$(complete_line resu)" resurrect
    assert_equal "$(complete_line start --max-m)" --max-memory-restart
    assert_equal "$(complete_line start --exec-mode '')" "fork cluster"
    assert_equal "$(complete_line stop '')" ""
    [[ ! -e $PM_HOME ]]
    # shellcheck disable=SC2016
    start_server --name 'my $(app)' -i 2
    assert_equal "$(complete_line stop m)" 'my\ \$\(app\)'
}

@test "fish completes commands and app names" {
    command -v fish || skip "needs fish"
    start_server --name 'my app'
    touch myfile.js
    complete_line() {
        fish -N -c "source $PM_PREFIX/share/fish/vendor_completions.d/pm.fish; complete -C '$1'" | cut -f1
    }
    assert_equal "$(complete_line 'pm resu')" resurrect
    assert_equal "$(complete_line 'pm describe my')" "my app"
    assert_equal "$(complete_line 'pm start my' | sort | paste -sd,)" "my app,myfile.js"
}

@test "zsh completes commands and app names" {
    command -v zsh || skip "needs zsh"
    start_server --name 'my:app one'
    echo "fpath+=$PM_PREFIX/share/zsh/site-functions; autoload compinit; compinit -uD; PS1='ready '" >~/.zshrc
    screen_has() {
        tmux -S tmux.sock capture-pane -p | grep -qF "$1"
    }
    SHELL=/bin/sh tmux -S tmux.sock new-session -d zsh -d
    wait_until screen_has ready
    tmux -S tmux.sock send-keys 'pm descr' Tab m Tab
    wait_until screen_has 'pm describe my:app\ one'
    tmux -S tmux.sock kill-server
}
