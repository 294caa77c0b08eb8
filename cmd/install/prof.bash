# Completion of prof for bash. prof itself says what belongs at the cursor.
# shellcheck shell=bash

_prof() {
	local words answer kind first word
	# COMP_WORDS is split at colons and equals signs too, which events and options are full of.
	# shellcheck disable=SC2162 # a backslash keeps a space within its word
	read -a words <<<"${COMP_LINE:0:COMP_POINT}."
	words[-1]=${words[-1]%.}
	words[-1]=${words[-1]#[\'\"]}
	word=${words[-1]}
	mapfile -t answer < <("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
	read -r kind first <<<"${answer[0]-}"

	COMPREPLY=()
	case $kind in
	words)
		COMPREPLY=("${answer[@]:1}")
		COMPREPLY=("${COMPREPLY[@]#"${word%"$2"}"}")
		[[ ${COMPREPLY[0]-} != *: ]] || compopt -o nospace
		;;
	pids) mapfile -t COMPREPLY < <(cd /proc && compgen -d -X '*[!0-9]*' -- "$2") ;;
	folders) compopt -o dirnames ;;
	files) compopt -o default ;;
	command)
		compopt -o default
		((first < ${#words[@]} - 1)) || [[ $word == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$2")
		;;
	esac
}

complete -F _prof prof
