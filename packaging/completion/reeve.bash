# shellcheck shell=bash
# Completes Reeve's programs in bash. Each of them says what may come next; see common/completion.h.

_reeve() {
    # Not COMP_WORDS, which is also split at the = of an option and the @ of a target.
    local line=${COMP_LINE:0:COMP_POINT} words word
    read -r -a words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=('')
    words=("${words[@]//[\'\"]/}")
    local kept=${words[-1]%"$2"}
    COMPREPLY=()
    while IFS=$'\t' read -r word _; do
        case $word in
        :files) compopt -o default ;;
        :directories) compopt -o dirnames ;;
        *) COMPREPLY+=("${word#"$kept"}") ;;
        esac
    done < <("$1" --complete "${words[@]:1}" 2>/dev/null)
}
complete -F _reeve reeve reeve-master reeve-agent reeve-relay
