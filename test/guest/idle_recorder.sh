#!/usr/bin/env bash
# A recorder leaves an idle board idle, and still notices at once what it waits for.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

seconds=12
# The test's own commands would be a burst of other events.
own_switches=(-e sched_switch -f 'prev_comm == "kestraced"')
# newest_session: the pid of the daemon's youngest child.
newest_session() {
	guest thread_switches | awk '$5 == "kestraced" { parent[$1] = $2 }
		END { for (pid in parent) if (parent[parent[pid]] == 1 && +pid > newest) newest = +pid; print newest }'
}
# runs_of SESSION: how often it and its workers woke. Preemptions are left out, since the test's own commands cause them.
runs_of() {
	awk -v pid="$1" '$1 == pid || $2 == pid { sum += $6 } END { print sum }' runs
}
# all_are_idle: a session starts to watch for writes when it first becomes idle.
all_are_idle() {
	(($(guest 'for pid in $(pidof kestraced); do cat /proc/$pid/fdinfo/* 2>/dev/null | grep -m1 ^inotify || true; done' | wc -l) == 4))
}

grow_top_level_buffer
guest tracefs_state >before
start_recording attached "${board[@]}" --no-symbols --ring 8M "${own_switches[@]}" --trigger 'marker:now'
attached=$(newest_session)
id=$(kestrace record "${board[@]}" --no-symbols --ring 8M "${seeks[@]}" --buffer-size 512K --trigger signal/signal_generate' if sig == 12' --detach)
detached=$(newest_session)
start_recording seeks "${board[@]}" --no-symbols "${seeks[@]}" --comm workload --buffer-size 512K
streaming=$(newest_session)
start_recording switches "${board[@]}" --no-symbols "${own_switches[@]}"
polling=$(newest_session)
eventually all_are_idle
guest "runs_in $seconds" | grep kestraced | tee runs

claim "a waiting ring wakes at most once a second, with a host and without"
between 1 $seconds "$(runs_of "$attached")"
between 1 $seconds "$(runs_of "$detached")"

claim "a session with no events runs less often than it would flush"
between 1 $((8 * seconds)) "$(runs_of "$streaming")"

claim "where its own switches are the only events, they are not sent at each flush"
between 1 $((8 * seconds)) "$(awk -v pid="$polling" '$1 == pid { print $6 }' runs)"

claim "a burst that is larger than the buffer wakes an idle session in time"
guest 'workload count 12000'
stop_recording seeks
holds seeks.json "$seek_numbers == [range(12000)]"
stop_recording switches
holds switches.json "length >= 8 * $seconds"

claim "a marker and an event end their rings, which have the burst too, and tracefs is left as it was"
guest "echo now >trace_marker; trap '' USR2; kill -USR2 \$\$"
await_recording attached
kestrace attach "${board[@]}" "$id" -o detached.kes
kestrace report --json detached.kes >detached.json
holds detached.json "$seek_numbers == [range(12000)]"

claim "each within a second, though a waiting ring is flushed only every ten"
for name in attached detached; do
	kestrace info --json $name.kes >info.json
	holds info.json '.[0] | .from_ns + .duration_ns - .trigger.ts | . >= 0 and . < 1e9'
done
guest reset_board
guest tracefs_state >after
same_files before after
