#!/usr/bin/env bash
# Heap profiles in a ring, from the static agent, and of processes that cannot be switched on.
# shellcheck source=test/support/heap.sh
. "$(dirname "$0")/../support/heap.sh"

put_program leaky "$arch" "$programs/leaky.c"

claim "a ring keeps the live set, though other events have pushed its allocations out"
start_stopped "LD_PRELOAD=$hook /tmp/leaky wait twice"
echo "heap { pids: $pid }" >config
start_recording run "${board[@]}" --no-symbols --heap=1 --ring 64K -c config "${seeks[@]}" "${debug[@]}"
guest "kill -CONT $pid; until_true test -s /tmp/printed; until_true is_stopped $pid; workload count 200000; cat /tmp/printed" >printed

claim "a second session is refused the same hook, and does not disturb the first"
exits 0 'another session is recording its heap' kestrace record "${board[@]}" --no-symbols --heap --pid "$pid" -d 100ms -o second.kes
stop_recording run
summarize
holds run.json 'map(select(.event == "allocation").fields.allocated_bytes) | length > 1 and all(. == 0)'
holds tables ".[0].heap | any(.line.function == \"keep_message\" and .live_bytes == $(cat printed))"
guest "release $pid"

claim "with no process chosen, all are followed but kestrace's own"
start_stopped "LD_PRELOAD=$hook /tmp/leaky wait twice"
start_recording run "${board[@]}" --no-symbols --heap=1 "${seeks[@]}" "${debug[@]}"
guest "pidof kes-guard >/dev/null; kill -CONT $pid; until_true test -s /tmp/printed; until_true is_stopped $pid; cat /tmp/printed" >printed
stop_recording run
guest "release $pid"
kestrace summary run.kes --json --top 1000 "${debug[@]}" >tables
holds tables ".[0].heap | any(.line.function == \"keep_message\" and .live_bytes == $(cat printed))"
holds tables '.[0].memory | any(.pid == 1) and all(.comm != "kes-guard" and .comm != "kestraced")'

claim "the static agent carries the hook, and any user can load it"
guest 'cp /opt/bin/kestraced-static /tmp/kestraced'
restart_daemon /tmp/kestraced "$listening"
copy=/run/kestrace-hook-$((8 * $(fact_of "$arch" word)))/libkestrace-heap.so
solve_command --heap=1 -- /tmp/leaky
holds tables ".[0].heap[0] | .line.function == \"keep_message\" and .live_bytes == $(cat printed)"
start_stopped "start-stop-daemon -S -c nobody -x /bin/env -- LD_PRELOAD=$copy /tmp/leaky wait"
solve_running --heap=1
holds tables ".[0].heap[0] | .line.function == \"keep_message\" and .live_bytes == $(cat printed)"

claim "so can a process in a pid namespace"
start_in_namespace="unshare -pf sh -c 'LD_PRELOAD=$copy /tmp/leaky wait; true' >/tmp/printed &"
pid=$(guest "$start_in_namespace until_true pidof leaky >/dev/null; until_true is_stopped \$(pidof leaky); pidof leaky")
solve_running --heap=1
holds tables ".[0].heap[0] | .pid == $pid and .live_bytes == $(cat printed)"
guest "rm -r ${copy%/*} /tmp/kestraced"

claim "a program whose malloc comes before the hook's is told so"
start_stopped "LD_PRELOAD=libc.so.6:$hook /tmp/leaky wait"
solve_running --heap
has run.err "the loader finds its malloc before the hook's"
is_at 'faults[0]' leaky.c leak

claim "sizes that cannot work are refused"
echo 'heap { buffer_size_kb: 1 }' >config
fails_to_start 'buffer_size_kb must be from 256' -c config
echo 'heap { stack_size_kb: 100 }' >config
fails_to_start 'stack_size_kb must be from 1 to 60' -c config
