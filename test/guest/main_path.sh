#!/usr/bin/env bash
# What a new user does first works: check, record, summary, a probe, and samples of a stripped program.
# shellcheck disable=SC2016 # jq and probes have their own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"
# shellcheck source=test/support/programs.sh
. "$root/test/support/programs.sh"

claim "check finds nothing missing"
exits 0 '' kestrace check "${board[@]}"
mv out checked
lacks checked missing

claim "the default recording has the kernel's symbols, and its summary has the command's sleep, wake-ups and interrupts"
exits 0 ', 0 lost' kestrace record "${board[@]}" -o run.kes -- sleep 0.2
exits 0 '' kestrace info --json run.kes
holds out '.[0] | .complete and .warnings == [] and .symbols > 10000'
pid=$(jq .command.pid out)
has_symbol run vfs_read
exits 0 '' kestrace summary --json run.kes
holds out ".[0] | (.tasks | any(.pid == $pid and .cpu_ns > 0)) and (.wakeups | any(.pid == $pid)) and .interrupts != [] and .notes == []"
exits 0 '' kestrace summary --json run.kes --task "$pid"
holds out '.[0].threads[0].blocked_ns >= 1e8'

claim "a probe by name gives a function's argument, and an event its stack"
read -r _ _ third < <(fact_of "$arch" registers)
exits 0 '' kestrace record "${board[@]}" --no-symbols -o run.kes --probe "vfs_read count=$third:u32" -f 'count == 4321' \
	-e sched_process_exec --stack=kernel --only-command -- dd if=/dev/zero of=/dev/null bs=4321 count=3
exits 0 '' kestrace report --json run.kes -e '!logs'
holds out 'map([.event, .fields.count]) == [["sched_process_exec", null], ["kernel_stack", null], (range(3) | ["vfs_read", 4321])]'

if grep -q 'no user stacks' checked; then
	claim "SKIPPED, as check says: $(grep 'no user stacks' checked)"
	exit
fi
claim "the samples of a stripped program reach main"
mkdir debug
compile gcc "$arch" -fomit-frame-pointer -fasynchronous-unwind-tables "$programs/split.c" -o debug/split
"$(triple_of "$arch")-objcopy" --strip-all debug/split "$share/split"
guest 'cp /share/split /tmp'
# An emulator on a busy machine can stall for longer than the usual buffer lasts.
echo 'cpu { buffer_size_kb: 8192 }' >roomy
start_recording run "${board[@]}" --no-symbols -c roomy --cpu --comm split
guest '/tmp/split 100000 >/dev/null 2>&1 &'
eventually has_arrived run 'map(select(.fields.mode == "user")) | length >= 40'
stop_recording run
guest 'killall split'
exits 0 '' kestrace report --json run.kes -e sample --debug-dir debug
holds out 'map([.stack[].symbol // ""] | select(.[0] | test("^(churn|long_step)"))) | length >= 10 and all(index("main"))'
