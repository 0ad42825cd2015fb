#!/usr/bin/env bash
# A leak through one of three callers of a wrapper, beside a larger cache: in a command, behind a dormant hook, and with no hook.
# shellcheck source=test/support/heap.sh
. "$(dirname "$0")/../support/heap.sh"

# The estimate's standard deviation is 2.1% here.
leak_is_first() {
	is_at 'heap[0]' leaky.c leak
	is_at 'heap[1]' leaky.c cache
	between 90 110 "$(jq ".heap[0].live_bytes * 100 / $(cat printed) | round" tables)"
	holds tables '.[0].heap | .[0].growth_bytes_per_second > 0 and .[1].live_bytes > .[0].live_bytes and
		(.[1].growth_bytes_per_second // 0) == 0 and (.[2:] | all(.live_bytes < 100000))'
	has screen 'in keep_message, via grab'
}

find_leak() {
	claim "$1, a command"
	solve_command --heap -- /tmp/leaky
	leak_is_first
	holds tables '.[0].faults == []'

	claim "$1, a dormant hook"
	start_stopped "LD_PRELOAD=$hook /tmp/leaky wait"
	solve_running --heap
	leak_is_first
	lacks run.err warning

	claim "$1, no hook"
	start_stopped '/tmp/leaky wait'
	solve_running --heap
	is_at 'faults[0]' leaky.c leak
	holds tables ".[0] | .heap == [] and .faults[0].first_touch and any(.memory[]; .pid == $pid)"
	has run.err "start it with LD_PRELOAD=$hook"
}

put_program leaky "$arch" "$programs/leaky.c"
find_leak glibc
if has_musl; then
	put_musl_program leaky "$programs/leaky.c"
	find_leak musl
fi

claim "a static command gets its first touches"
put_program leaky "$arch" -static "$programs/leaky.c"
solve_command --heap -- /tmp/leaky
is_at 'faults[0]' leaky.c leak
has err 'it is linked statically'
