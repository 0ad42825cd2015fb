# shellcheck shell=bash
# Completes kestrace and kestraced. The commands and flags come from the program's own --help.

_kestrace() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} help value i
	local asked=("${1/#\~/$HOME}")
	COMPREPLY=()
	# Bash makes three words of --flag=value.
	[ "$before" != = ] || before=${COMP_WORDS[COMP_CWORD - 2]}
	[ "$word" != = ] || word=
	for ((i = 1; i < COMP_CWORD; i++)); do
		[ "${COMP_WORDS[i]}" != -- ] || return 0
	done

	if [[ $1 = *kestrace ]]; then
		if [ "$COMP_CWORD" = 1 ] || [ "$COMP_CWORD:$before" = 2:help ]; then
			help=$("${asked[@]}" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')
			mapfile -t COMPREPLY < <(compgen -W "$help help --help --version" -- "$word")
			return
		fi
		asked+=("${COMP_WORDS[1]}")
	fi
	# A line for each flag: "-o --output FILE".
	help=$("${asked[@]}" --help 2>/dev/null | sed -nE 's/^  ((-.),|   ) (--[a-z0-9-]+)(\[[^ ]*\]| [A-Z][^ ]*)? .*/\2 \3 \4/p')
	value=$(awk -v flag="$before" '($1 == flag || $2 == flag) && $NF ~ /^[A-Z]/ { print $NF }' <<<"$help")

	case $value:$word in
	:-*) mapfile -t COMPREPLY < <(compgen -W "$(grep -o -- '--[a-z0-9-]*' <<<"$help") --help" -- "$word") ;;
	DIR:*) compopt +o default -o dirnames 2>/dev/null ;;
	:* | FILE* | OUT* | PATH:*) ;;
	*) compopt +o default 2>/dev/null ;;
	esac
	return 0
}

# With no reply, bash offers files.
complete -o default -F _kestrace kestrace kestraced kestraced-static
