#!/usr/bin/env bash
# A service with threads, forks and signal handlers gets the same results while its hook is switched on and off, and while the
# daemon is stopped or killed.
# shellcheck source=test/support/heap.sh
. "$(dirname "$0")/../support/heap.sh"

# goes_on: the service does some more rounds.
goes_on() {
	guest "rounds=\$((\$(wc -l </tmp/printed) + 2)); has_more() { [ \$(wc -l </tmp/printed) -ge \$rounds ]; }; until_true has_more"
}

is_dormant() {
	! has_ring "$pid"
}

switch_on() {
	rm -f run.kes
	start_recording run "${board[@]}" --no-symbols --pid "$pid" "$1"
	goes_on
	has_ring "$pid"
}

stress() {
	wanted=$(guest 'touch /tmp/stop; /tmp/stress /tmp/stop; rm -f /tmp/stop /tmp/printed /tmp/status')
	pid=$(guest "(sh -c 'echo \$\$ >/tmp/pid; LD_PRELOAD=$hook exec /tmp/stress /tmp/stop' >/tmp/printed 2>&1; echo \$? >/tmp/status) &
		until_true test -s /tmp/printed; cat /tmp/pid")
	for flag in --heap --heap=1; do
		claim "$1, $flag: on, and off again"
		switch_on $flag
		stop_recording run
		lacks run.err warning
		holds run.json "map(select(.event == \"allocation\").pid) | unique | length > 3 and any(. == $pid)"
		eventually is_dormant

		claim "$1, $flag: the daemon is stopped, and then killed"
		switch_on $flag
		guest 'killall -STOP kestraced'
		[ $flag = --heap=1 ] || goes_on
		guest 'killall -9 kestraced; until_true none_named kestraced'
		goes_on
		eventually is_dormant
		guest "serve kestraced $listening"
		await_recording run 3
	done
	guest 'touch /tmp/stop; until_true test -s /tmp/status; sort -u /tmp/printed; cat /tmp/status' >results
	same "$(xargs <results)" "$wanted 0"
}

put_program stress "$arch" "$programs/heap_stress.c"
stress glibc
if has_musl; then
	put_musl_program stress "$programs/heap_stress.c"
	stress musl
fi
