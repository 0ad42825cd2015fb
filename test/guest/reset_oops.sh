#!/usr/bin/env bash
# A persistent buffer with probes, function calls and a chosen task; an oops in a module's init; and further boots.
# shellcheck disable=SC2016 # the board and jq have their own "$"
# shellcheck source=test/support/resets.sh
. "$(dirname "$0")/../support/resets.sh"

claim "a detached ring of one task can be fetched without a reset, and leaves no probe behind"
pid=$(guest 'held seek 50')
id=$(kestrace record "${board[@]}" --no-symbols --persist --detach --pid "$pid" --probe __arm64_sys_lseek 2>/dev/null)
guest "workload count 7; release $pid"
exits 0 'wrote calm.kes' kestrace attach "${board[@]}" "$id" --stop -o calm.kes
kestrace report --json calm.kes >calm.json
holds calm.json "map(select(.event == \"__arm64_sys_lseek\")) | length == 50 and all(.pid == $pid)"
empty "$(guest 'cat kprobe_events instances/kestrace_ring/set_event instances/kestrace_ring/set_event_pid')"

kestrace record "${board[@]}" --no-symbols --persist --detach --probe __arm64_sys_lseek --function __arm64_sys_lseek >/dev/null 2>&1
oops 'workload count 20'

claim "a session whose ring could not survive says that the device was reset"
guest "serve kestraced $listening"
start_recording live "${board[@]}" --no-symbols --ring 1M
reset_unwarned
guest "serve kestraced $listening"
status=0
wait "${recorders[live]}" || status=$?
same "$status" 1
has live.err 'the device has been reset'
has live.err 'record with --persist'

claim "the oops is still there after that boot, with the probe's hits, the calls and the messages"
recover run
holds run.json 'map(select(.event == "__arm64_sys_lseek" and .comm == "workload")) | length == 20'
kestrace report run.kes >text 2>/dev/null
same "$(grep -c 'workload-.* __arm64_sys_lseek <-invoke_syscall' text)" 20
holds run.info '.[0].last_boot.panic | test("Fatal exception")'
holds run.json 'any(.event == "log" and (.fields.message | test("^pc : oops_at_once")))'

if [ "$BOARD" = arm64-new ]; then
	claim "a reset after the ring has been read loses nothing of it"
	reset_unwarned
	guest "serve kestraced $listening"
	recover second
	same_files second.json run.json
else
	echo "SKIPPED: a second reset, since this kernel makes no copy of the ring"
fi

claim "events that this boot writes into the buffer do not pass for the last boot's"
guest 'cd instances/kestrace_ring; echo 1 >events/raw_syscalls/enable; echo 1 >tracing_on; workload count 5; echo 0 >tracing_on; echo >set_event'
recover again
same_files again.json run.json
