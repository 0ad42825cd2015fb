#!/usr/bin/env bash
# The board's instructions for recording `true`, kernel symbols included.
# shellcheck source=test/support/bench_board.sh
. "$(dirname "$0")/../support/bench_board.sh"

has_symbols() {
	kestrace symbols "$1" >recorded
	same_files recorded expected
}

# count COMMAND...: the board's instructions while that runs on this machine, and until the board has settled.
count() {
	guest 'rm -f /tmp/end /tmp/count; mkfifo /tmp/end; meter run cat /tmp/end >/tmp/count 2>&1 &'
	"$@" >run.err 2>&1 || fail "$(cat run.err)"
	guest 'sleep 0.2; : >/tmp/end; until_true test -s /tmp/count; cut -d " " -f 2 /tmp/count'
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
