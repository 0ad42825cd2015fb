#!/usr/bin/env bash
# The highest rate of events that a recorder holds without loss, while every CPU makes system calls.
# shellcheck source=test/support/bench_board.sh
. "$(dirname "$0")/../support/bench_board.sh"

groups=(raw_syscalls)
buffer_kb=512
# They fill each CPU's buffer six times.
calls=32000

# The CPUs take turns on one clock, so a second on N real ones is N of the board's.
highest_rate() {
	local pause took_ns events=$((2 * calls * $2))
	for pause in 0 100 200 400 800 1600; do
		took_ns=$(guest "$(recorder "$1" meter flood $calls $pause) 2>&1" | sed -n 's/^flood_ns //p')
		(($(count_run "$1") >= events)) || continue
		awk "BEGIN { printf \"%.2f million%s\", $events * $2 * 1000 / $took_ns, $pause ? \"\" : \", flat out\" }"
		return
	done
	printf none
}

echo '| CPUs | kestrace, events/s | trace-cmd |'
echo '|---|---|---|'
for cpus in ${CPUS:-1 2 4}; do
	boot "$cpus"
	echo "| $cpus | $(highest_rate kestrace "$cpus") | $(highest_rate trace-cmd "$cpus") |"
done
