#!/usr/bin/env bash
# What others have traced is never cleared; and when they clear, read or stop our buffer, the capture has a gap.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

need_modules
# unread SCRIPT: runs on the board while the session reads nothing.
unread() {
	guest "worker=\$(ftrace_worker); until_true stop_between_rounds \$worker; $1; kill -CONT \$worker"
}
# The events in order, with "gap" for each run of gaps.
story='map(if .event then .fields.args[1] // .fields.number // .fields.buf else "gap" end) |
	reduce .[] as $next ([]; if .[-1] == "gap" and $next == "gap" then . else . + [$next] end)'

claim "markers from before the session are in the capture, on its clock; a start that fails leaves them"
read -r before after < <(guest 'echo local >trace_clock
	read -r before _ </proc/uptime; echo early >trace_marker; read -r after _ </proc/uptime; echo $before $after')
fails_to_start 'no process or thread 32000' -e markers --pid 32000
start_recording run "${board[@]}" --no-symbols -e markers
guest 'echo late >trace_marker'
stop_recording run
holds run.json "$story"' == ["early\n", "late\n"]'
# /proc/uptime is the boot clock, cut to a hundredth of a second.
holds run.json ".[0].ts / 1e9 | . >= $before - 0.01 and . <= $after + 0.02"

claim "a trace that has ended stays where it is"
guest 'echo local >trace_clock; echo 1 >events/sched/sched_process_exec/enable; env true; echo 0 >events/enable'
exits 0 'it holds a stopped trace' kestrace record "${board[@]}" --no-symbols -e markers -d 1ms -o run.kes
guest 'cat trace; echo >trace' >theirs
has theirs sched_process_exec

claim "a tracer that starts later gets the top-level buffer, and keeps its events"
start_recording run "${board[@]}" --no-symbols -e markers
unread 'echo 1 >events/sched/sched_process_exec/enable; env true'
eventually grep -q 'another tracer has taken the top-level buffer' run.err
stop_recording run
guest 'echo 0 >events/enable; cat trace; echo local >trace_clock' >theirs
has theirs sched_process_exec
holds run.json "$story"' == ["gap"]'

claim "what another reader takes is counted"
start_recording run "${board[@]}" --no-symbols "${seeks[@]}" --comm workload
unread 'release $(held seek 200); dd if=$(echo instances/*/trace_pipe) bs=1000 count=1 >/dev/null 2>&1'
stop_recording run
holds run.json "$story"' | .[0] == "gap" or .[-1] == "gap"'
has run.err 'another reader takes events'
kestrace info --json run.kes >info.json 2>/dev/null
holds info.json '.[0] | .events + .lost == 200'

claim "a buffer that is cleared, given another clock, or switched off has a gap there"
start_recording run "${board[@]}" --no-symbols "${seeks[@]}" --comm workload
unread 'release $(held seek 5); echo local >$(echo instances/*/trace_clock)'
eventually grep -q 'It is set back' run.err
guest 'grep -q "\[boot\]" instances/*/trace_clock; release $(held seek 2)'
eventually has_arrived run "$seek_numbers == [0, 1]"
guest 'echo 0 >$(echo instances/*/tracing_on)'
stop_recording run
holds run.json "$story"' | .[0] == "gap" and .[-1] == "gap" and map(numbers) == [0, 1]'

claim "so has one that a module's unloading clears, before any event was read"
guest 'insmod /opt/kes_beta.ko'
start_recording run "${board[@]}" --no-symbols -e beta_spoke
unread 'echo 1 >/sys/module/kes_beta/parameters/poke; rmmod kes_beta; echo >trace'
stop_recording run
holds run.json "$story"' == ["gap"]'
has run.err 'beta_events/beta_spoke is no longer recorded'
kestrace info --json run.kes >info.json 2>/dev/null
holds info.json '.[0].lost_exact == false'
