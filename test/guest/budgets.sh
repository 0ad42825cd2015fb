#!/usr/bin/env bash
# Each planted cause of a late cycle is named first, with the share that the loop itself measured.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/stall.sh
. "$(dirname "$0")/../support/stall.sh"

put_program planted "$arch" -D_GNU_SOURCE -fomit-frame-pointer -pthread "$programs/planted.c"
# The recorder waits for the loop's end, and that board's memory holds only short stacks for so long.
[ "$arch" != mipsel ] || sed -i 's/ }$/ stack_size_kb: 8 }/' roomy
start_recording run "${board[@]}" --off-cpu --cpu=997 -c roomy "${debug[@]}"
eventually has_symbol run _einittext
guest /tmp/planted >truth
stop_recording run
exits 0 '' kestrace summary run.kes --task loop --top 6 "${debug[@]}"
mv out screen
exits 0 '' kestrace summary run.kes --task loop --top 6 --json "${debug[@]}"
jq '.threads[0]' out >thread

claim "the threads that it started, which had its name for a moment, are left out"
holds out '.[0].threads | length == 1'

claim "its period, and the cycles that overran it"
holds thread '.[0] | (.period_ns - 30e6 | fabs) < 1e4 and .overruns == 6 and .lateness.median_ns < 1e6 and .lateness.worst_ns > 55e6 and
	(.run_time.median_ns - 20e6 | fabs) < 2e6 and ([.response_time.histogram[].count] | add) == .intervals'
has screen 'Its period is 30.0 ms, and 6 of the cycles took longer'

claim "each budget adds up, and starts with its cause"
holds thread 'all(.[0].worst[]; ([.budget[].ns] | add) == .ns and all(.budget[]; ([.parts[].ns] | add) == .ns))'
jq -c '.worst | sort_by(.from_ns)[].budget[0] | .percent = if .cause == "own code" then .parts[0].percent else .percent end' thread >first
jq -nr --slurpfile first first --slurpfile truth truth '[$truth, $first] | transpose[] |
	"\(.[0].cause): planted \(.[0].percent)%, named \(.[1].cause) with \(.[1].percent)%"'
holds first '[., $truth] | transpose | length == 6 and all(.[0].cause == .[1].cause and (.[0].percent - .[1].percent | fabs) <= 10)' \
	--slurpfile truth truth

claim "with who was in the way, or the line"
holds first 'map(.parts[0]) | .[0].behind.comm == "hog" and .[1].behind.comm == "helper" and .[2].behind.interrupt and
	(.[3] | .comm == "helper" and .behind.comm == "middle") and .[4].line.line == $fault and .[5].line.line == $branch' \
	--argjson fault "$(marked "$programs/planted.c" fault)" --argjson branch "$(marked "$programs/planted.c" branch)"
grep -q "in futex at .*planted.c:$(marked "$programs/planted.c" lock) in main" screen
grep -q "page fault .* at .*planted.c:$(marked "$programs/planted.c" fault) in fill_buffer" screen

claim "the path of a cycle's times adds up to them, and goes through the lock's holder"
read -r from to < <(jq -r '.worst | sort_by(.from_ns)[3] | "\(.from_ns / 1e9) \((.from_ns + .ns) / 1e9)"' thread)
exits 0 '' kestrace path run.kes --task loop --from "$from" --to "$to" --json "${debug[@]}"
holds out '.[0] | ([.steps[].ns] | add) == .ns and (.totals[0] | .comm == "helper" and .state == "runnable" and (.behind | startswith("middle (")))'

claim "the cycles are a track of the Perfetto export"
if has_engine; then
	exits 0 '' kestrace export run.kes -o run.pftrace "${debug[@]}"
	loads run.pftrace
	is run.pftrace "select count(*), sum(dur) from slice join thread_track track on track.id = track_id join thread using (utid)
		where thread.name = 'loop' and track.name = 'Deadlines' and slice.name = 'overrun'" "6,$(jq '[.worst[].ns] | add' thread)"
else
	echo "SKIPPED: TRACE_PROCESSOR does not name Perfetto's engine"
fi
