# Completion of fpgacm for fish.

function __fpgacm_runs
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]
end

complete -c fpgacm -f
complete -c fpgacm -n __fish_use_subcommand -l help -d "List the commands"
complete -c fpgacm -n __fish_use_subcommand -l version -d "Print the version"
# @COMMANDS@
