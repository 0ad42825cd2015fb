#!/usr/bin/env bash
# The time from `record --print` to its first event, over a board's console at 115200 baud.
# shellcheck source=test/support/bench_board.sh
. "$(dirname "$0")/../support/bench_board.sh"

PATH+=:$root/build/obj/host/test/bench
console=$scratch/board/console
line="tail --pid=\$\$ -s 0.01 -c 0 -f '$console.log' | slow_line 11520 | tee '$scratch/crossed' & exec slow_line 11520 >'$console.in'"

# first_event PATTERN ARGUMENT...: prints the seconds until an event with PATTERN is shown, and the KB that had crossed the line.
first_event() {
	local start=$EPOCHREALTIME recorder
	rm -f events
	mkfifo events
	kestrace record "exec:$line" -o run.kes --print "${@:2}" >events 2>run.err &
	recorder=$!
	{
		grep -qm 1 -- "$1" || fail "no event: $(cat run.err)"
		awk -v start="$start" -v end="$EPOCHREALTIME" -v bytes="$(stat -c %s crossed)" \
			'BEGIN { printf "%.1f s, %.0f KB", end - start, bytes / 1000 }'
		kill -INT $recorder
		cat >/dev/null
	} <events
	wait $recorder || fail "$(cat run.err)"
	kestrace symbols run.kes >recorded
	same_files recorded expected
}

timers=(-e sched_switch -e hrtimer_expire_entry)
echo '| Board | First time, any event | First time, with a name | Later, with a name |'
echo '|---|---|---|---|'
for name in ${BOARDS:-arm64 armhf}; do
	boot '' "$name"
	guest 'cat /proc/kallsyms' | expected_symbols >expected
	guest 'setsid -c sh -c "exec kestraced-static --stdio" </dev/console >/dev/console 2>&1' >/dev/null 2>&1 &
	eventually grep -qa 'serving this line' "$console.log"
	rm -rf "$KESTRACE_CACHE"
	any=$(first_event sched_switch)
	rm -rf "$KESTRACE_CACHE"
	first=$(first_event 'function=[a-z]' "${timers[@]}")
	echo "| $name | $any | $first | $(first_event 'function=[a-z]' "${timers[@]}") |"
	echo exit >"$console.in"
	wait
done
