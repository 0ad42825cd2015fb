#!/usr/bin/env bash
# When several CPUs are busy, each gets a reader, and no event is lost unsaid or out of order.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

# So small a buffer makes a CPU count as busy even under emulation.
busy=("${board[@]}" --no-symbols "${seeks[@]}" --buffer-size 32K)
endless=1000000000

await_threads() {
	guest "worker=\$(ftrace_worker); has() { [ \$(ls /proc/\$worker/task | wc -l) = $1 ]; }; until_true has"
}

# is_whole NAME: each CPU's calls are in order, and those that are missing are the ones counted as lost.
is_whole() {
	kestrace info --json "$1.kes" >info.json 2>/dev/null
	holds info.json '.[0] | .complete and .lost_exact and .warnings == []'
	holds "$1.json" 'map(select(.event).ts) | . == sort'
	holds "$1.json" 'map(select(.event) | [.cpu, .fields.args[1, 2]]) | group_by(.[0]) |
		length == 2 and all(all(.[0] == .[2]) and (map(.[1]) | . == unique))'
	holds "$1.json" "map(select(.event)) | length + $(jq .lost info.json) ==
		(group_by(.cpu) | map(.[-1].fields.args[1] + 1) | add)"
}

guest 'echo 1 >events/oom/enable; echo 0 >events/oom/enable; tracefs_state' >before

claim "a thread comes with the load, ends after it, comes again, and hands over all that it has at the stop"
pid=$(guest "held pair $endless")
start_recording run "${busy[@]}" --pid "$pid"
guest "kill -CONT $pid"
await_threads 2
guest 'killall -STOP workload'
await_threads 1
guest 'killall -CONT workload'
await_threads 2
stop_recording run
is_whole run

claim "a marker that the thread reads is a trigger"
start_recording run "${busy[@]}" --ring 64K --trigger 'marker:late*' --after 1h
await_threads 2
is_triggered() {
	guest "taskset 2 sh -c 'echo late frame >\$(echo instances/kestrace-*)/trace_marker'"
	grep -q 'triggered by the marker late frame' run.err
}
eventually is_triggered

claim "a worker that is killed with its thread leaves nothing behind"
guest "kill -KILL \$(ftrace_worker); killall workload"
await_recording run 3
holds run.json 'map(select(.event == "trigger" or .event == "print")) | .[0].cpu == 1 and .[0].ts == .[1].ts'
guest tracefs_state >after
same_files before after
