#!/usr/bin/env bash
# Sampling leaves the kernel's limit as it was, and does not bring down a kernel that panics at a warning.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

sysctls=/proc/sys/kernel
rate=$sysctls/perf_event_max_sample_rate

if [ "$board_arch" = armhf ]; then
	claim "with panic_on_warn, no 32-bit stack is copied, and the user is told"
	# Without randomizing, every stack starts at the end of the address space, where the kernel cuts its copy.
	guest "echo 1 >$sysctls/panic_on_warn; echo 0 >$sysctls/randomize_va_space"
	trap 'guest "echo 0 >$sysctls/panic_on_warn; echo 2 >$sysctls/randomize_va_space"; finish' EXIT
	record_until 'map(select(.comm == "sh" and .fields.mode == "user")) | length >= 20' --cpu -- sh -c 'while :; do :; done'
	has run.err 'panic_on_warn'
	holds run.json 'map(select(.comm == "sh" and .fields.mode == "user") | .fields.stack_end) | unique == ["not unwound"]'
	exits 0 '' kestrace check "${board[@]}"
	has out 'panic_on_warn'
	exit
fi

guest "echo 25 >$sysctls/perf_cpu_time_max_percent; echo 100000 >$rate"

claim "default samples stand for time, and the limit stays as it is, so a second session can sample faster"
start_recording first "${board[@]}" --no-symbols --cpu
eventually has_arrived first 'map(select(.event == "sample")) | length >= 20'
same "$(guest "cat $rate")" 100000
echo 'cpu { stack_size_kb: 0 }' >light
exits 0 '' kestrace record "${board[@]}" --no-symbols -c light --cpu=997 -d 1ms -o second.kes
stop_recording first
same "$(guest "cat $rate")" 100000
exits 0 '' kestrace info --json first.kes
holds out '.[0].sampling.event == "cpu-clock"'

# The kernel lowers the limit only if the emulator is slow, so the test does it too.
echo 'cpu { event: CYCLES }' >cycles
if [ "$board_arch" != arm64 ]; then
	claim "where QEMU's counters cannot sample, cycles are refused with the cure"
	fails_to_start 'Use event: CPU_CLOCK' -c cycles
	exit
fi

claim "after cycles the limit is put back, and a second session cannot take the lowered one for the original"
start_recording run "${board[@]}" --no-symbols -c cycles
guest "echo 1000 >$rate"
fails_to_start 'another session is sampling them' -c cycles
stop_recording run
same "$(guest "cat $rate")" 100000

claim "and after the whole daemon was killed, with no later one"
start_recording run "${board[@]}" --no-symbols -c cycles
guest "echo 1000 >$rate; killall -STOP kestraced; killall -KILL kestraced"
kill -KILL "${recorders[run]}"
guest "until_true grep -qx 100000 $rate"
restart_daemon kestraced "$listening"
