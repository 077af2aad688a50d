# Completion of tracelith for bash. Commands, options and reports come from the program itself.
_tracelith() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3
    local commands command='' help word words='' operands=0 skip='' head=''

    help=$("$program" --help 2>/dev/null)
    commands=$(sed -n '/^Commands/,/^$/s/^  \([a-z][a-z]*\) .*/\1/p' <<<"$help")
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word == = ]]; then
            skip=1
        elif [[ -n $skip ]]; then
            skip=''
        elif [[ $word == -?* ]]; then
            [[ $help =~ \ "$word"(,\ --[a-z-]+)?\ [A-Z] ]] && skip=1 # its value follows
        elif [[ -z $command && $operands == 0 && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then
            command=$word
            help=$("$program" "$command" --help 2>/dev/null)
        else
            operands=$((operands + 1))
        fi
    done
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    if [[ $previous == --format ]]; then
        words='table csv tsv json jsonl markdown'
        [[ $command == report ]] && words+=' nvprof nvprofcsv pretty'
    elif [[ -n $skip ]]; then
        return # a value: bash offers files
    elif [[ $current == -* ]]; then
        words=$(sed -n 's/^  [ -]...\(--[a-z][a-z_-]*\).*/\1/p' <<<"$help")
    elif [[ -z $command && $operands == 0 ]]; then
        words=$commands
    elif [[ $command == report && $operands == 0 ]]; then
        words=$("$program" report --format csv 2>/dev/null | sed '1d; s/,.*//')
        [[ $current == *,* ]] && head=${current%,*},
    fi

    COMPREPLY=()
    for word in $words; do
        [[ $head$word == "$current"* ]] && COMPREPLY+=("$head$word")
    done
    if [[ -z $command && $operands == 0 && $current != -* && -z $skip ]]; then # the first word may be a trace too
        compopt -o filenames 2>/dev/null
        while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -f -- "$current")
    fi
    return 0
}
complete -o default -F _tracelith tracelith
