#!/usr/bin/env bash
# A ring waits for a thread's one late cycle.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/stall.sh
. "$(dirname "$0")/../support/stall.sh"

put_program ticker "$arch" -D_GNU_SOURCE -pthread "$programs/ticker.c"
grow_top_level_buffer
guest tracefs_state >before

symbols=(--no-symbols) priority=()

# ring TRIGGER ARGUMENT...: records the ticker with those arguments. `facts` then has the capture's facts.
ring() {
	exits 0 '' kestrace record "${board[@]}" "${symbols[@]}" "${priority[@]}" --ring 1M --off-cpu --trigger "$1" --after 100ms -o run.kes -- /tmp/ticker "${@:2}"
	kestrace info --json run.kes >facts
}

# fired_for CAUSE: the trigger is 20 ms into the thread's worst cycle, whose budget starts with CAUSE.
fired_for() {
	exits 0 '' kestrace summary run.kes --task tick --json
	holds out '.[0] | .trigger.ts as $fired | .threads[0] | (.period_ns - 4e6 | fabs) < 1e4 and
		(.worst[0] | (.from_ns + 20e6 - $fired | fabs) < 1e5 and .lateness_ns > 35e6 and .budget[0].cause == $cause)' --arg cause "$1"
}

claim "it fires for a thread that is kept from the CPU"
ring 'late:tick>20ms' fifo 4000 50 hog 40
holds facts '.[0].trigger.cause | test("^late:tick: thread [0-9]+ (ran|had not run) [234][0-9][.][0-9]+ ms after its timer was due$")'
fired_for preemption

claim "and for one whose timer is late, though it runs at once after its wake-up"
ring 'late:ti*>20ms' fifo 4000 50 stall 40
fired_for 'interrupts off'

claim "under SCHED_DEADLINE too, where no wake-up begins a cycle"
ring 'late:tick>20ms' deadline 4000 50 stall 40
holds facts '.[0].trigger.cause | test("after its timer was due")'
exits 0 '' kestrace summary run.kes --task tick
has out 'the wait for the next period looks runnable'
symbols=()
ring 'late:tick>20ms' deadline 4000 50 stall 40
fired_for 'interrupts off'
symbols=(--no-symbols)

claim "a cycle that starts in time and then waits for a lock is not late, but overruns"
exits 0 "--task" kestrace record "${board[@]}" --no-symbols --ring 1M --off-cpu --trigger 'late:tick>15ms' --trigger 'overrun:tick>20ms' \
	--after 100ms -o run.kes -- /tmp/ticker fifo 4000 50 lock 40
has err 'triggered by overrun:tick: a cycle of thread'
exits 0 '' kestrace summary run.kes --task tick
grep -q '^  #1 .*, over its period, with the trigger$' out
ring 'overrun:tick>50ms' fifo 4000 50 lock 40
holds facts '.[0] | .trigger == null and .warnings == []'

claim "late: does not fire below its limit"
ring 'late:tick>50ms' fifo 4000 50 hog 40
holds facts '.[0] | .trigger == null and .warnings == []'

claim "nor for the kernel's own timers: between the periods of SCHED_DEADLINE, or while a thread sleeps on an idle board"
ring 'late:tick>20ms' deadline 50000 1 none 0
holds facts '.[0] | .trigger == null and .warnings == []'
# This thread waits for a pipe, and not for a timer, which an idle emulator may fire late.
exits 0 '' kestrace record "${board[@]}" --no-symbols --ring 1M --trigger 'late:cat>100ms' -o run.kes -- \
	sh -c 'for n in 1 2 3; do head -c 2000000 /dev/zero; sleep 0.4; done | /bin/cat >/dev/null'
lacks err 'triggered by'

claim "a name that no thread had gets a warning"
ring 'late:tock>1ms' fifo 4000 1 none 0
holds facts '.[0] | .trigger == null and (.warnings | any(test("late:tock could not fire")))'

claim "it fires for a thread that never gets to run"
# The agent runs in the time that the kernel keeps from real-time threads. With PREEMPT_RT its timers do not fire then.
[ "$BOARD" != arm64-rt ] || priority=(--agent-priority 95)
ring 'late:tick>20ms' fifo 4000 5 hog 100000
holds facts '.[0].trigger.cause | test("had not run")'

claim "what cannot work is refused"
exits 2 'a unit' kestrace record "${board[@]}" --trigger 'late:tick>10' -o refused.kes
exits 2 'late:TASK>TIME' kestrace record "${board[@]}" --trigger 'tick>10ms' -o refused.kes
exits 2 'in quotes' kestrace record "${board[@]}" --trigger late:tick -o refused.kes
fails_to_start 'late:4000000' --trigger 'late:4000000>1ms'
guest tracefs_state >after
same_files before after
