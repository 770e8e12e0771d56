# shellcheck shell=bash
# Bash completion for pfcbench. It asks the program, and so is never out of date.

# The first word of each of the program's lines that matches.
_pfcbench_ask() {
    "$program" "${@:2}" 2>/dev/null | awk -v wanted="$1" '$0 ~ wanted { print $1 }'
}

# _pfcbench_offer PREFIX SUFFIX WORD...: those that go on from what is typed after the prefix.
_pfcbench_offer() {
    local word
    for word in "${@:3}"; do
        [[ $1$word != "$current"* ]] || COMPREPLY+=("$1$word$2")
    done
}

# shellcheck disable=SC2046
_pfcbench_operand() {
    case $command:$COMP_CWORD in
    calc:2) _pfcbench_offer '' '' $(_pfcbench_ask '^  [a-z]' calc --help) ;;
    list:2) _pfcbench_offer '' '' tests faults keys metrics profiles ;;
    config:2) _pfcbench_offer '' '' arista cisco nvue mlnx sonic dcb ;;
    run:* | generate:* | respond:* | serve:* | emulate:* | calibrate:* | config:*)
        _pfcbench_offer '' '' $(_pfcbench_ask . list profiles)
        compopt -o filenames 2>/dev/null
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -d -- "$current"
            compgen -f -X '!*.cfg' -- "$current")
        ;;
    esac
}

# shellcheck disable=SC2046
_pfcbench() {
    local program=${1/#\~/$HOME} current=$2 previous=$3 command=${COMP_WORDS[1]} help
    COMPREPLY=()
    help=("$command")
    [ "$command" != calc ] || help+=("${COMP_WORDS[2]}")
    if [ "$COMP_CWORD" -eq 1 ]; then
        _pfcbench_offer '' '' $(_pfcbench_ask '^  [a-z]' --help) --help --version
    elif [ "$previous" = --only ]; then
        _pfcbench_offer "${current%"${current##*,}"}" '' $(_pfcbench_ask . list tests)
    elif [ "$previous" = --set ]; then
        compopt -o nospace 2>/dev/null
        _pfcbench_offer '' '=' $(_pfcbench_ask '^[a-z]' list keys)
    elif [[ $current == -* ]]; then
        _pfcbench_offer '' '' $(_pfcbench_ask '^  --[a-z]' "${help[@]}" --help)
    elif [[ $previous != = && ($previous != --* ||
        -z $(_pfcbench_ask "^  ${previous//[^a-z-]/} [^ ]" "${help[@]}" --help)) ]]; then
        _pfcbench_operand
    fi
}

complete -o default -F _pfcbench pfcbench
