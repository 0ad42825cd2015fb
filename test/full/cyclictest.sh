#!/usr/bin/env bash
# Each cycle's lateness is at most cyclictest's own, which also has the way back to its code; and within 20 us of it.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

cycles=1000
cp "$("$root/build_scripts/guest/cyclictest_files.sh" "$BOARD")" "$share/cyclictest.tar"
guest 'tar -xf /share/cyclictest.tar -C /; mkdir -p /dev/shm'

# judge FLAG...
judge() {
	# So that interrupts seldom come on that way back, the link is quiet, and the cycles start between the kernel's ticks.
	exits 0 '' kestrace record "${board[@]}" --no-symbols --ring 16M "$@" -o run.kes -- \
		sh -c "cyclictest --mlockall --priority 80 --interval 1000 --secaligned=500 --loops $cycles --nsecs --verbose >/tmp/cycles"
	guest 'cat /tmp/cycles' | awk -F: '/^ *0: *[0-9]+: *[0-9]+$/ { print $3 + 0 }' >theirs
	exits 0 '' kestrace summary run.kes --task cyclictest --top $((2 * cycles)) --json
	kestrace report --json -e irq_handler_entry run.kes >interrupts
	# Each line has a cycle's lateness, and whether an interrupt came while the thread ran.
	jq -r '.threads[] | select(.priority == "FIFO 80") | .pid as $pid | ($irqs | map(select(.pid == $pid).ts)) as $times |
		.worst | sort_by(.from_ns)[] | . as $cycle |
		"\(.lateness_ns) \($times | any(. >= $cycle.from_ns and . <= $cycle.from_ns + $cycle.ns))"' --slurpfile irqs interrupts out >ours
	# The last cycle ends with the thread, and so is not whole.
	same "$(wc -l <theirs) $(wc -l <ours)" "$cycles $((cycles - 1))"
	paste ours <(head -n -1 theirs) | awk '$2 == "false" { print $3 - $1 }' >differences
	between $((cycles - 10)) $cycles "$(wc -l <differences)"
	jq -sr 'sort | "cyclictest has \(.[0]) to \(.[-1]) ns more, in the median \(.[length / 2 | floor])"' differences
	holds differences 'min >= 0 and max <= 20000'
}

claim "with the timers' events"
judge -e sched_switch -e sched_waking -e irq -e 'hrtimer_*'
claim "with --off-cpu"
judge --off-cpu
