#!/usr/bin/env bash
# The flight recorder on a real kernel: each kind of trigger.
# shellcheck disable=SC2016 # the board's shell has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

grow_top_level_buffer
guest tracefs_state >before

claim "an event with a filter: the ring has wrapped, and holds it, what led to it, symbols and names"
start_recording run "${board[@]}" --ring 64K --buffer-size 4M "${seeks[@]}" --trigger 'sys_enter_lseek if offset == 424242' --trigger 'signal_generate if sig == 10'
same "$(guest 'ls instances | grep -c trigger')" 1
# An emulated reader can fall behind, and what is lost does not fill the ring. So each run waits until there is room for it.
# They keep to one CPU, or another's older events could be read last, and push the newest out of the ring.
guest 'has_room() { awk "/^bytes:/ && \$2 > 2500000 { exit 1 }" instances/kestrace-*/per_cpu/*/stats; }
	cp /opt/bin/workload /tmp/latecomer; for n in $(seq 15); do until_true has_room; taskset 1 /tmp/latecomer count 20000; done'
same "$(stat -c %s run.kes)" 0
guest "trap '' USR1; kill -USR1 \$\$"
await_recording run
has run.err 'triggered by signal/signal_generate if sig == 10'
kestrace info --json run.kes >info.json
holds info.json '.[0] | .complete and .warnings == [] and .symbols > 10000 and .excerpt.earlier_bytes > 65536'
# The two instances stamp one event a moment apart.
holds run.json '(map(.event) | index("signal_generate") - index("trigger") | fabs) == 1'
holds run.json 'map(select(.fields.args[0] == 77)) | length > 1000 and all(.comm == "latecomer") and
	(map(.fields.args[1]) | .[-1000:] == [range(19000; 20000)])'

claim "a marker that matches a glob, and the time after it"
start_recording run "${board[@]}" --no-symbols --ring 1M -e oom --trigger 'marker:frame [0-9]* dropped' --after 1h
guest 'echo frame 7 shown >trace_marker; echo frame 8 dropped >trace_marker'
eventually grep -q 'triggered by the marker frame 8 dropped' run.err
guest 'echo frame 9 dropped >trace_marker'
stop_recording run
holds run.json 'map(.event) == ["print", "print", "trigger", "print"] and .[1].ts == .[2].ts'

claim "a probe, in a detached session, for the chosen task alone"
pid=$(guest 'held seek 1')
id=$(kestrace record "${board[@]}" --no-symbols --ring 1M --detach --pid "$pid" --probe do_exit --trigger do_exit)
guest /bin/true
kestrace sessions "${board[@]}" --json >sessions.json
holds sessions.json 'map(.state) == ["waiting"]'
guest "release $pid"
kestrace attach "${board[@]}" "$id" -o run.kes
kestrace report --json run.kes >run.json
holds run.json "map([.event, .pid]) | sort == [[\"do_exit\", $pid], [\"trigger\", 0]]"

claim "what cannot work is refused"
fails_to_start 'did you mean sched/sched_switch' --trigger sched_swich
fails_to_start 'its fields are' -e sched --trigger 'sched_switch if nothing == 1'
fails_to_start 'would exhaust' --ring 1G
fails_to_start 'no event' --trigger ../../../../tmp/x
guest tracefs_state >after
same_files before after
