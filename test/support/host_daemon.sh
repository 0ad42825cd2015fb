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
	jq -r 'select(.system != "logs").fields.number' "$1" >numbers
	seq 0 $(($2 - 1)) >all-numbers
	same_files numbers all-numbers
}

is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# in_a_row FILE: its counted events have no gap or repeat. Sets `first` and `last` to their numbers.
in_a_row() {
	sed -n 's/.*"fields":{"number":\([0-9]*\).*/\1/p' "$1" >numbers
	first=$(head -n 1 numbers) last=$(tail -n 1 numbers)
	seq "$first" "$last" >all-numbers
	same_files numbers all-numbers
}

# own_memory_kb PID...: the KiB of anonymous memory that they have, in all.
own_memory_kb() {
	# RssAnon in /proc/PID/status is updated late, so this reads smaps_rollup.
	for pid in "$@"; do cat "/proc/$pid/smaps_rollup" 2>/dev/null || true; done |
		awk '$1 == "Anonymous:" { sum += $2 } END { print sum; exit !sum }'
}

is_sanitized() {
	grep -qa __asan_init "$PREFIX/bin/kestraced"
}

# listed FILTER: the jq FILTER is true of the array of the daemon's sessions, which is left in sessions.json.
listed() {
	kestrace sessions "$target" --json 2>/dev/null >sessions.json
	jq -se "$1" sessions.json >/dev/null
}
