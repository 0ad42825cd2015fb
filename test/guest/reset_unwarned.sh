#!/usr/bin/env bash
# A persistent buffer survives a reset with no warning; what cannot be proven has no name; kestraced keeps crashes.
# shellcheck disable=SC2016 # the board and jq have their own "$"
# shellcheck source=test/support/resets.sh
. "$(dirname "$0")/../support/resets.sh"

buffer_state() {
	guest 'cd instances/kestrace_ring; grep . tracing_on trace_clock trace_options set_event set_event_pid current_tracer \
		events/raw_syscalls/sys_enter/filter ../kestrace_notes/t*_o* ../../options/trace_printk_dest
		grep -hv "^#" trace ../kestrace_notes/trace || true'
}
kernel_place() {
	guest 'head -n 20 /proc/kallsyms | grep -m1 -w _stext'
}
allocations=(-e kmem/kmalloc -f 'bytes_req == 4242' --stack=kernel)

claim "without a reset, Ctrl-C saves the ring and leaves the buffers as they were"
buffer_state >found
start_recording calm "${board[@]}" --no-symbols --persist "${seeks[@]}" -e markers
guest 'release $(held hop 4000)'
stop_recording calm
holds calm.json "$seek_numbers == [range(4000)] and all(.fields.args[0] != 77 or .comm == \"workload\")"
buffer_state >left
same_files left found
fails_to_start 'leaves it unread' --persist --trigger 'marker:x'

claim "a ring that has wrapped has each CPU's last events, and says where it begins"
need_modules
guest 'insmod /opt/kes_alpha.ko'
kestrace record "${board[@]}" --no-symbols --persist --detach "${seeks[@]}" "${allocations[@]}" >/dev/null
before=$(kernel_place)
guest 'release $(held hop 40000); echo 1 >/sys/module/kes_alpha/parameters/poke'
reset_unwarned
[ "$(kernel_place)" != "$before" ] || fail "the kernel has not moved"
guest "insmod /share/opt/kes_alpha.ko; serve kestraced $listening"

claim "arming again first saves it, and says so"
exits 0 'the end of the last boot has been moved' kestrace record "${board[@]}" --no-symbols --persist -d 1ms -o again.kes
kestrace report --json again.kes >again.json 2>/dev/null
holds again.json 'length < 20000 and all(.event | test("^sched_|^irq|^softirq|^task_rename|^console|^ipi|^tasklet"))'
recover run
holds run.json "$ends_whole" --argjson count 40000
holds run.json "$seek_numbers | length > 20000 and length < 40000"
holds run.info '.[0] | .end_reason == "a reset" and .last_boot.panic == null and (.lost_exact | not)'
same "$(jq .last_boot.whole_since run.info)" \
	"$(latest_first_event run.kes)"
kestrace report run.kes >text 2>/dev/null
has text 'kmalloc: call_site=alpha_poked+0x'
has text ' => param_attr_store'

claim "a link that is cut again and again gives the same capture, and one that stays cut leaves a second try"
start_relay "$address" 0 200000
exits 0 'wrote cut.kes' kestrace recover "$relayed" --key-file "$share/key" -o cut.kes
has relay.out cut
kestrace report --json cut.kes >cut.json 2>/dev/null
same_files cut.json run.json
kill "$relay"
start_relay "$address" 20000 0
kestrace recover "$relayed" --key-file "$share/key" --discard -o half.kes 2>half.err &
recovering=$!
eventually test -s half.kes
kill "$relay"
recover whole
same_files whole.json run.json
status=0
wait $recovering || status=$?
same $status 3

claim "another build of the kernel and of the module gives no names, but the events are still read"
guest 'for notes in /sys/kernel/notes /sys/module/kes_alpha/notes/.note.gnu.build-id; do
		mount --bind /sys/module/9p/notes/.note.gnu.build-id $notes; done'
recover other
guest 'umount /sys/kernel/notes /sys/module/kes_alpha/notes/.note.gnu.build-id'
has other.err 'another build of the kernel'
holds other.json "$ends_whole" --argjson count 40000
kestrace report other.kes >text 2>/dev/null
lacks text alpha_poked
lacks text param_attr_store

claim "without notes nothing has a name, until the user vouches for the build"
guest 'rm /run/kestrace/last-boot/notes'
recover bare
has bare.err --same-build
holds bare.json 'length > 20000 and all(.event != "sys_enter")'
recover vouched --same-build --discard
holds vouched.json "$ends_whole" --argjson count 40000
kestrace report vouched.kes >text 2>/dev/null
has text 'kmalloc: call_site=alpha_poked+0x'
has text ' => param_attr_store'
exits 1 'the last boot has left no events' kestrace recover "${board[@]}" -o none.kes

claim "the init script arms the ring at each start, and kestraced keeps the newest crashes, each once"
echo "ftrace { event { name: 'raw_syscalls/sys_enter' filter: 'id == $lseek' } }" >"$share/ring.txt"
mkdir "$share/crashes"
touch "$share"/crashes/crash.00000{1,2}.kes
cp "$root/packaging/S90kestraced" "$share"
echo "KESTRACED_OPTIONS='$listening --persist /share/ring.txt --crash-dir /share/crashes --crash-count 2'" >"$share/default"
start_watching() {
	guest "mkdir -p /etc/default; cp /share/default /etc/default/kestraced; sh /share/S90kestraced restart
		until_true grep -q 'ring that survives' /run/kestraced.log"
}
guest reset_board
start_watching
crash 'workload count 100; echo c >/proc/sysrq-trigger'
start_watching
start_watching
same "$(cd "$share/crashes" && echo *)" 'crash.000002.kes crash.000003.kes'
kestrace report --json "$share/crashes/crash.000003.kes" >kept.json 2>/dev/null
holds kept.json "$seek_numbers == [range(100)]"
kestrace sessions "${board[@]}" --json >sessions.json
same "$(grep -o '"state"' sessions.json | wc -l)" 1
recover armed --no-symbols
holds armed.json "$seek_numbers == [range(100)]"

claim "a clean reboot adds no file"
guest 'sh /share/S90kestraced stop'
reset_unwarned
start_watching
same "$(cd "$share/crashes" && echo *)" 'crash.000002.kes crash.000003.kes'
