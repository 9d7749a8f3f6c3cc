# shellcheck shell=bash disable=SC2154 # The table is put before this file.

# The words that may follow "sonde $1".
_sonde_names() {
    local entry
    for entry in "${!_sonde_entries[@]}"; do
        [[ $entry == "$1"* ]] && entry=${entry#"$1"} && echo "${entry%% *}"
    done
}

_sonde_value() {
    case $1 in
    =*) compgen -W "$(tr '=|' '  ' <<<"$1")" -- "$2" ;;
    pid) compgen -W "$(cd /proc && echo [0-9]*)" -- "$2" ;;
    text) ;;
    *) compgen -A "$1" -- "$2" ;;
    esac
}

_sonde() {
    local entry=${COMP_WORDS[1]} at=2 current=${COMP_WORDS[COMP_CWORD]} kind word words
    [[ -n $entry && -z ${_sonde_entries[$entry]-} ]] && entry+=" ${COMP_WORDS[2]-}" at=3
    if ((COMP_CWORD < at)); then
        ((COMP_CWORD > 1)) && entry="${COMP_WORDS[1]} " || entry=
        mapfile -t COMPREPLY < <(compgen -W "$(_sonde_names "$entry")" -- "$current" | sort -u)
        return
    fi
    read -ra words <<<"${_sonde_entries[$entry]-file}"

    # Bash makes three words of --name=value.
    local operands=${words[0]}
    for (( ; at < COMP_CWORD; at++)); do
        if [[ ${COMP_WORDS[at]} == = ]]; then
            continue
        elif [[ -n $kind ]]; then
            kind=
        elif [[ ${COMP_WORDS[at]} == -* ]]; then
            for word in "${words[@]}"; do
                [[ $word == "${COMP_WORDS[at]}":* ]] && kind=${word#*:}
            done
        elif [[ $operands == command ]]; then
            operands=file words=()
        fi
    done
    [[ $current == = ]] && current=
    if [[ -z $kind && $current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${words[*]%%:*}" -- "$current")
        return
    fi
    kind=${kind:-$operands}
    [[ $kind == command && $current == */* ]] && kind='file'
    [[ $kind == file || $kind == directory ]] && compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(_sonde_value "$kind" "$current")
}

complete -F _sonde sonde
