#!/usr/bin/env bash
# The board's instructions for recording `true`, kernel symbols included.
# shellcheck source=test/support/bench_board.sh
. "$(dirname "$0")/../support/bench_board.sh"

has_symbols() {
	kestrace symbols "$1" >recorded
	same_files recorded expected
}

# The nanoseconds in which the board has not been idle. Each is an instruction. The armhf board has no counter for those.
busy_ns() {
	guest 'sleep 0.2; meter busy'
}

# count COMMAND...: the board's instructions while that runs on this machine, and until the board has settled.
count() {
	local before
	before=$(busy_ns)
	"$@" >run.err 2>&1 || fail "$(cat run.err)"
	echo $(($(busy_ns) - before))
}

# cost COMMAND...: the millions of instructions that it takes more than `true`, which runs in the same place.
cost() {
	local idle
	idle=$(if [ "$1" = guest ]; then count guest true; else count true; fi)
	echo $((($(count "$@") - idle + 500000) / 1000000))
}

on_board() {
	cost guest "$(recorder "$1" true)"
	guest 'mv /tmp/run /share/run'
	has_symbols "$share/run"
}

from_host() {
	cost kestrace record "tcp://127.0.0.1:$(<board/port)" --key-file "$share/key" "${groups[@]/#/--event=}" -o run.kes -- true
	has_symbols run.kes
}

instance_alone() {
	cost guest "mkdir instances/bare; for group in ${groups[*]}; do echo 1 >instances/bare/events/\$group/enable; done; rmdir instances/bare"
}

echo '| Board | From a host, again | From a host, the first time | To a file on the board | trace-cmd | An instance alone |'
echo '|---|---|---|---|---|---|'
for name in ${BOARDS:-arm64 armhf arm64-16k}; do
	# The board must wait for its host, so its clock does not skip the time in which it is idle.
	boot '-smp 1 -icount shift=0' "$name"
	guest 'cat /proc/kallsyms' | expected_symbols >expected
	alone="$(on_board kestrace) | $(on_board trace-cmd) | $(instance_alone)"
	[ -e "$share/key" ] || kestrace keygen "$share/key" 2>/dev/null
	guest 'serve kestraced-static --listen tcp://0.0.0.0 --key-file /share/key --allow-run'
	first=$(from_host)
	echo "| $name | $(from_host) | $first | $alone |"
done
