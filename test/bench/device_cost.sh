#!/usr/bin/env bash
# The instructions that a recorder adds for each event, to those of the workload and its tracepoints.
# shellcheck source=test/support/bench_board.sh
. "$(dirname "$0")/../support/bench_board.sh"

# Start-up cancels out between a short run and a long one.
short=2000 long=42000

# Each of these prints the instructions and the events of a run, and the last the size of its file too.
untraced_run() {
	guest "meter run meter ping-pong $1" | awk '{ print $1, 0 }'
}

unread_run() {
	guest "mkdir instances/bare; cd instances/bare
		for group in ${groups[*]}; do echo 1 >events/\$group/enable; done
		meter run meter ping-pong $1; echo 0 >tracing_on; cat per_cpu/cpu0/stats; cd ..; rmdir bare" |
		awk 'NR == 1 { cost = $1 } /^(entries|overrun):/ { events += $2 } END { printf "%.0f %d\n", cost, events }'
}

recorded_run() {
	local cost
	cost=$(guest "meter run $(recorder "$1" meter ping-pong "$2")")
	echo "$cost $(count_run "$1") $(stat -c %s "$share/run")"
}

# growth FUNCTION ARGUMENT...: the instructions, the events and the bytes that the long run has more.
growth() {
	{ "$@" $short && "$@" $long; } | awk '{ cost = $1 - cost; events = $2 - events; bytes = $3 - bytes }
		END { printf "%.0f %d %d\n", cost, events, bytes }'
}

# costs BOARD: prints each recorder's name, instructions an event, bytes and events.
costs() {
	local own_cost bare_cost bare_events name cost events bytes
	boot_counting "$1"
	read -r own_cost _ < <(growth untraced_run)
	read -r bare_cost bare_events _ < <(growth unread_run)
	for name in ${RECORDERS:-kestrace trace-cmd kestrace-raw trace-cmd-raw perf}; do
		read -r cost events bytes < <(growth recorded_run "$name")
		# One that lost events would look cheap. The recorder's own may add a few.
		((events * 100 > bare_events * 99 && events * 100 < bare_events * 110)) ||
			fail "$name has $events events, and the kernel counts $bare_events"
		echo "$name $(((cost - own_cost) / events - (bare_cost - own_cost) / bare_events)) $bytes $events"
	done
}

for board in ${BOARDS:-arm64 armhf}; do
	costs "$board" | sed "s/^/$board /"
done >rows
awk '!boards[$1]++ { heading = heading " Instructions an event, " $1 " | Bytes |"; rule = rule "---|---|" }
	!($2 in cells) { names[++count] = $2 } { cells[$2] = cells[$2] sprintf(" %d | %.2f |", $3, $4 / $5) }
	END { print "| Recorder |" heading "\n|---|" rule; for (i = 1; i <= count; i++) print "| " names[i] " |" cells[names[i]] }' rows
