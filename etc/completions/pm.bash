# shellcheck shell=bash
# Completion for pm(1). The candidates come from pm itself.

_pm() {
    local typed=${COMP_WORDS[COMP_CWORD]} kind candidate
    COMPREPLY=()
    {
        read -r kind || return
        while IFS=$'\t' read -r candidate _; do
            COMPREPLY+=("$(printf %q "$candidate")")
        done
    } < <("$1" complete -- "${COMP_WORDS[@]:0:COMP_CWORD}" "${typed//\\/}" 2>/dev/null)
    # Where files fit too, bash offers them when no name matches.
    if [[ $kind == files ]]; then
        compopt -o default 2>/dev/null
    fi
    return 0
}

complete -F _pm pm
