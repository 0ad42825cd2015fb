# shellcheck shell=bash
# A daemon on this machine. It has only the test plugins, so it never touches this machine's kernel.

# start_daemon ARGUMENT...: sets `daemon` to its pid, and `target` to its address.
start_daemon() {
	: >daemon.log
	kestraced --plugin-dir "$TOOLS/plugins" --state-dir "$PWD/state" "$@" 2>>daemon.log &
	daemon=$!
	eventually grep -q 'listening on' daemon.log
	target=$(sed -n 's/.*listening on //p' daemon.log)
	export daemon target
}

# plugin NAME [KEY VALUE]...: prints a config block.
plugin() {
	printf 'plugin { name: "%s"' "$1"
	shift
	[ $# = 0 ] || printf ' options { key: "%s" value: "%s" }' "$@"
	printf ' }\n'
}

# numbered FILE COUNT: its events are those numbered from 0 up to COUNT, each once and in order.
numbered() {
	jq -r .fields.number "$1" >numbers
	seq 0 $(($2 - 1)) >all-numbers
	same_files numbers all-numbers
}

is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
