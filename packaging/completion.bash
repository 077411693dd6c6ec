# shellcheck shell=bash
# Completion of `heddle` for bash. The command itself works out the candidates, from its tables.

_heddle() {
    local line=${COMP_LINE:0:COMP_POINT} words candidate
    # bash also breaks words at = and :, so the line is split again, and $2 is the last word's tail.
    # shellcheck disable=SC2162
    read -a words <<<"$line"
    [[ $line == *[^\\][[:space:]] ]] && words+=("")
    local head=${words[-1]%"$2"}

    COMPREPLY=()
    while IFS=$'\t' read -r candidate _; do
        case $candidate in
        :files | :folders)
            compopt -o filenames 2>/dev/null
            local kind=-f
            [[ $candidate == :folders ]] && kind=-d
            mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$kind" -- "$2")
            ;;
        *)
            [[ $candidate == *= ]] && compopt -o nospace 2>/dev/null
            COMPREPLY+=("${candidate#"$head"}")
            ;;
        esac
    done < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
}

complete -F _heddle heddle
