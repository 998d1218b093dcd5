# Completion for pm(1). The candidates come from pm itself.

function __pm_candidates
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor | string unescape)
    set -l lines ($words[1] complete -- $words "$typed" 2>/dev/null)
    string join \n -- $lines[2..]
    if test "$lines[1]" = files
        __fish_complete_path "$typed"
    end
end

complete --command pm --no-files --arguments '(__pm_candidates)'
