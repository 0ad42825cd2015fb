# shellcheck shell=bash
# For every test script. It runs in a scratch folder, with the programs under test first in PATH.
! declare -F same_files >/dev/null || return 0
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export root PATH=${PREFIX:?ctest sets this}/bin:${TOOLS:?ctest sets this}:$PATH
scratch=$(mktemp -d)
cd "$scratch"
# Each test starts with an empty cache. Only what the build scripts download is shared.
export KESTRACE_DOWNLOADS=${KESTRACE_DOWNLOADS:-${KESTRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kestrace}}
export KESTRACE_CACHE=$scratch/.cache

# Bash ignores a failure inside "$(...)" when that is an argument, so `same "$(a)" "$(b)"` would pass when both
# commands fail. Every failure is therefore noted in this file, and a test that has the file cannot pass.
failures=$scratch/.failures

finish() {
	local running failed=
	[ ! -e "$failures" ] || failed=yes
	mapfile -t running < <(jobs -p)
	[ ${#running[@]} = 0 ] || kill "${running[@]}" 2>/dev/null || true
	# A session that was just told to exit may be saving itself there.
	for _ in 1 2 3 4 5; do rm -rf "$scratch" 2>/dev/null && break; done
	[ -z "$failed" ] || exit 1
}

note_failure() {
	printf 'FAILED: %s\n' "$*" | tee -a "$failures" >&2
}

# on_error STATUS PLACE COMMAND. Status 141 is SIGPIPE: the reader, such as `head`, had all that it wanted.
on_error() {
	[ -n "${is_polling-}" ] || ((BASH_SUBSHELL > 0 && $1 == 141)) || note_failure "$2: status $1 from $3"
}

trap finish EXIT
trap 'on_error $? "${BASH_SOURCE[0]-}:$LINENO" "$BASH_COMMAND"' ERR
set -E

fail() {
	note_failure "$@"
	exit 1
}

skip() {
	printf 'SKIPPED: %s\n' "$*"
	exit 77
}

# between LEAST MOST VALUE
between() {
	(($1 <= $3 && $3 <= $2)) || fail "line ${BASH_LINENO[0]}: $3 is not from $1 to $2"
}

# claim WORDS: names what the lines after it show.
claim() {
	printf -- '- %s\n' "$*"
}

# same GOT WANTED. It refuses to compare nothing with nothing, which two broken commands would also give.
same() {
	[ ! -e "$failures" ] || fail "line ${BASH_LINENO[0]}: after $(head -n 1 "$failures")"
	[ -n "$2" ] || fail "line ${BASH_LINENO[0]}: the wanted value is empty; if that is meant, use \`empty\`"
	[ "$1" = "$2" ] || fail "line ${BASH_LINENO[0]}: got '$1', wanted '$2'"
}

# empty GOT
empty() {
	[ -z "$1" ] || fail "line ${BASH_LINENO[0]}: got '$1', wanted nothing"
}

# has FILE TEXT
has() {
	grep -qaF -- "$2" "$1" || fail "line ${BASH_LINENO[0]}: no '$2' in: $(head -c 3000 "$1")"
}

# lacks FILE TEXT
lacks() {
	[ -f "$1" ] || fail "line ${BASH_LINENO[0]}: there is no file $1"
	! grep -qaF -- "$2" "$1" || fail "line ${BASH_LINENO[0]}: unwanted: $(grep -aF -m3 -- "$2" "$1")"
}

same_files() {
	[ -s "$1" ] || fail "line ${BASH_LINENO[0]}: $1 is empty"
	cmp -s "$1" "$2" || fail "line ${BASH_LINENO[0]}: $1 and $2 differ: $(diff "$1" "$2" | head -n 10)"
}

# exits STATUS TEXT COMMAND...: it must exit with STATUS, and TEXT on standard error. Its output is left in `out` and `err`.
exits() {
	local status=0
	"${@:3}" >out 2>err || status=$?
	[ $status = "$1" ] || fail "line ${BASH_LINENO[0]}: status $status, not $1: $(head -c 3000 err)"
	[ -z "$2" ] || grep -qaF -- "$2" err || fail "line ${BASH_LINENO[0]}: no '$2' in: $(head -c 3000 err)"
}

# eventually COMMAND...: waits up to two minutes for it to succeed. Until then, any part of it may fail.
eventually() {
	local deadline=$((SECONDS + 120)) is_polling=yes
	until "$@"; do
		[ $SECONDS -lt $deadline ] || fail "line ${BASH_LINENO[0]}: never true: $*"
		sleep 0.05
	done
}

# holds FILE FILTER: the jq FILTER must be true of the array of FILE's JSON lines.
holds() {
	jq -se "${@:3}" "$2" "$1" >/dev/null || fail "line ${BASH_LINENO[0]}: not true of $1: $2"$'\n'"$(head -c 2000 "$1")"
}

declare -A recorders

# start_recording NAME ARGUMENT...: records NAME.kes in the background, and returns once that runs.
start_recording() {
	local name=$1
	: >"$name.err"
	kestrace record -o "$name.kes" "${@:2}" >"$name.out" 2>"$name.err" &
	recorders[$name]=$!
	eventually recording_began "$name"
}

recording_began() {
	grep -q '^kestrace: recording' "$1.err" && return 0
	kill -0 "${recorders[$1]}" 2>/dev/null || grep -q '^kestrace: recording' "$1.err" ||
		fail "the recording did not start: $(cat "$1.err")"
	return 1
}

# await_recording NAME [STATUS]: waits for its end, and leaves its events in NAME.json.
await_recording() {
	local status=0
	wait "${recorders[$1]}" || status=$?
	[ $status = "${2:-0}" ] || fail "record $1 ended with status $status: $(cat "$1.err")"
	exits "${2:-0}" "" kestrace report --json "$1.kes"
	mv out "$1.json"
}

# stop_recording NAME [STATUS]: the same, after a Ctrl-C.
stop_recording() {
	kill -INT "${recorders[$1]}"
	await_recording "$@"
}

# agrees_with_views MESSAGES CAPTURE: the last line of a recording of events has the duration and the counts that info and
# summary give.
agrees_with_views() {
	local totals
	totals=$(kestrace info --json "$2" 2>/dev/null | jq -r '"\(.duration_ns / 1e9) \(.events) \(.lost)"')
	same "$(kestrace summary --json "$2" 2>/dev/null | jq -r '"\(.duration_ns / 1e9) \(.events) \(.lost.events)"')" "$totals"
	same "$(sed -n 's/^kestrace: wrote [^:]*: \(.* lost\), .*/\1/p' "$1")" \
		"$(awk '{ printf "%.1f s, %s events, %s lost", $1, $2, $3 }' <<<"$totals")"
}

# start_relay TARGET BYTES_PER_SECOND CUT_AFTER_BYTES: sets `relay` to its pid, and `relayed` to its address.
start_relay() {
	: >relay.out
	relay tcp://127.0.0.1:0 "$@" >relay.out &
	relay=$!
	eventually test -s relay.out
	relayed=tcp://127.0.0.1:$(head -n 1 relay.out)
	export relay relayed
}

# The valid text symbols of the kallsyms text on standard input, by awk and sort.
expected_symbols() {
	awk '$2 ~ /^[TtWw]$/ && $1 !~ /^0+$/ {
		name = $3
		sub(/\.cfi$/, "", name)
		if (name != "" && name !~ /^(__kvm_nvhe_|__pi_|__efistub_)?(\$|\.L)/)
			print $1, $2, name ($4 == "" ? "" : "\t" $4)
	}' | sort -b -k1,1 -k3,3 -k2,2
}

# Leaves out the symbols of kprobes' pages and ftrace's trampolines, which come and go, and which no cache keeps.
without_temporary_pages() {
	grep -v $'\t\\[__builtin__'
}

# Reads the kernel's `trace` text or ours, and prints "CPU TIME PID FLAGS TEXT", a line for each event.
events_of_text() {
	awk '/^#|^$|^CPU:[0-9]+ \[LOST/ { next }
	match($0, /-[0-9]+ +(\([-0-9 ]+\) )?\[[0-9][0-9][0-9]\] [^ ]+ +[0-9]+\.[0-9]+: /) {
		count = split(substr($0, RSTART + 1, RLENGTH - 3), words, " ")
		printf "%s%d %s %s %s %s", started++ ? "\n" : "", substr(words[count - 2], 2, 3), words[count], words[1],
			words[count - 1], substr($0, RSTART + RLENGTH)
		next
	}
	{ printf "\\x0a%s", $0 }
	END { print "" }'
}

# "TIME CPU PID EVENT" for each event of a file, to the nanosecond: as trace-cmd reads it, and as we do.
# trace-cmd 3.3 joins the flags to the CPU.
their_events() {
	trace-cmd report -R -t "$1" 2>/dev/null | grep -aoP '^.*?-\K\d+ +\[\d+\]\S* +\d+\.\d{9}: \w+(?=:)' | tr -d '[].:' |
		awk '{ sub(/^0+/, "", $3); print $3, $2 + 0, $1, $4 }'
}

our_events() {
	kestrace report --json "$1" 2>/dev/null |
		awk -F '[":,]+' '/^\{"ts":[0-9]+,"cpu":[0-9]+,"pid":[0-9]+,/ && match($0, /,"event":"[^"]+","fields"/) {
			event = substr($0, RSTART + 10, RLENGTH - 20)
			$0 = substr($0, 1, 64)
			print $3, $5, $7, event
		}'
}

# marked FILE NAME: the number of the line that says "mark: NAME".
marked() {
	grep -n "mark: $2\$" "$1" | cut -d: -f1 | grep . || fail "$1 has no mark $2"
}

build_id_of() {
	readelf -n "$1" | awk '/Build ID:/ { print $3; exit }'
}
