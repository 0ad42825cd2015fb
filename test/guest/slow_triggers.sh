#!/usr/bin/env bash
# A ring waits for one slow call or slice. It needs a board whose clock counts instructions.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

# ring SCRIPT FLAG...: `facts` then has the capture's facts, and `events` its events.
ring() {
	exits 0 '' kestrace record "${board[@]}" --no-symbols --ring 1M -o run.kes "${@:2}" -- sh -c "cd /sys/kernel/tracing; $1"
	kestrace info --json run.kes >facts
	kestrace report --json run.kes >events
}

# An idle emulator wakes as late as its host lets it, so a quick slice does not sleep.
slices='mark() { echo "$1" >trace_marker; }
	for n in 1 2 3; do mark "B|$$|frame $n"; mark "B|$$|draw"; mark "E|$$"; mark "E|$$"; done
	mark "B|$$|load"; sleep 0.4; mark "E|$$"'

claim "a slice that another holds, by a glob"
ring "$slices"'; mark "B|$$|frame 4"; mark "B|$$|draw"; mark "E|$$"; sleep 0.4; mark "E|$$"' -e oom --trigger 'slow:frame *>300ms'
holds events '(map(select(.fields.buf? // "" | test("frame 4")))[0].ts + 300e6) == map(select(.event == "trigger"))[0].ts'
holds facts '.[0].trigger.cause | startswith("slow:frame *: in thread")'

claim "one whose thread ends just after it, before the events of that are judged"
echo 'flush_interval_ms: 1' >config
ring '(echo "B|$$|frame" >trace_marker; usleep 102000; echo "E|$$" >trace_marker); sleep 0.2' \
	-c config -e oom --trigger 'slow:frame>100ms'
holds facts '.[0].trigger.cause | startswith("slow:frame: in thread")'

claim "none that is quick, has another name, or was left open by a thread that ended"
ring "$slices"'; (mark "B|$$|frame 5"); sleep 0.5' -e oom --trigger 'slow:frame *>300ms'
holds facts '.[0] | .trigger == null and .warnings == []'

claim "a name that nothing had gets a warning"
ring 'echo "B|$$|frame" >trace_marker' -e oom --trigger 'slow:fram>1s'
holds facts '.[0].warnings | any(test("slow:fram timed nothing"))'

claim "a slice that never ends"
ring 'echo "B|$$|frame" >trace_marker; sleep 100' -e oom --trigger 'slow:frame>100ms'
holds facts '.[0].trigger.cause | test("had not ended after")'

claim "a call of a latency probe"
calls=(--latency hrtimer_nanosleep --only-command --trigger 'slow:hrtimer_nanosleep>300ms')
if [ "$arch" = riscv64 ]; then
	exits 1 'Give --vmlinux' kestrace record "${board[@]}" --no-symbols -o refused.kes "${calls[@]}" -- true
else
	ring 'usleep 1; usleep 1; usleep 400000' "${calls[@]}" --after 300ms
	holds events 'map(select(.fields.duration_ns)) as $calls | ($calls | length) == 3 and
		$calls[2].ts - $calls[2].fields.duration_ns + 300e6 == map(select(.event == "trigger"))[0].ts'
fi

claim "what cannot work is refused"
fails_to_start 'use --latency' --probe do_exit --trigger 'slow:do_exit>1ms'
exits 2 'cannot be 0' kestrace record "${board[@]}" --trigger 'slow:frame>0ms' -o refused.kes
