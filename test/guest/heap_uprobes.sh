#!/usr/bin/env bash
# --heap=1 on a running process that has no hook. The program counts its own calls.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/heap_uprobes.sh
. "$(dirname "$0")/../support/heap_uprobes.sh"

put_program counting "$arch" "${counting[@]}"

if [[ $arch = thumb || $arch = mipsel ]]; then
	claim "where uprobes are not safe, the warning says why, and the program goes on"
	start_counting ''
	if [ "$arch" = thumb ]; then record_counting 'corrupt Thumb code'; else record_counting 'can crash'; fi
	empty "$(guest 'cat uprobe_events')"
	tell all
	stop_recording run
	guest "kill $pid"
	holds printed 'map(objects) | length == 4'
	exit
fi

claim "every call counts once, in threads that ran before or start later, and in children"
counts_exactly ''

claim "the leak is the first row, with its line"
is_at 'heap[0]' counting.c leak
empty "$(guest 'cat uprobe_events')"

claim "a loss is reported"
start_counting ''
record_counting 'instructions'
# Spread over both CPUs' rings, the calls would fit.
guest "taskset -p 1 $pid >/dev/null; killall -STOP kestraced"
tell 'pairs 2500'
guest 'killall -CONT kestraced'
kill -INT "${recorders[run]}"
wait "${recorders[run]}" || true
kestrace summary run.kes >screen 2>&1
has screen 'calls of the allocator were lost'

claim "the program goes on when the daemon is killed in the middle of its calls"
record_counting 'instructions'
guest "echo spin >/tmp/go; until_true grep -q spinning /tmp/log"
has_probes
guest 'killall -9 kestraced; until_true none_named kestraced'
guest "serve kestraced $listening"
await_recording run 3
has_no_probes() { [ -z "$(guest 'cat uprobe_events')" ]; }
eventually has_no_probes
guest "kill -USR1 $pid; has_returned() { tail -n 1 /tmp/log | grep -q ready; }; until_true has_returned"
guest "kill $pid"

if has_musl; then
	claim "every call counts once with musl too"
	put_musl_program counting "${counting[@]}"
	counts_exactly ''
	is_at 'heap[0]' counting.c leak
fi
