#!/usr/bin/env bash
# A kernel without a persistent buffer dumps the ring into ramoops at a panic.
# shellcheck disable=SC2016 # the board and jq have their own "$"
# shellcheck source=test/support/resets.sh
. "$(dirname "$0")/../support/resets.sh"

# The board's memory starts at 0x40000000, so this lies just past what the kernel was given.
start_ramoops() {
	guest "insmod /share/reed_solomon.ko
		insmod /share/ramoops.ko mem_address=0x6c000000 mem_size=0x100000 record_size=$1; reset_board; serve kestraced $listening"
}
cp "$("$root/build_scripts/guest/pstore_files.sh" "$BOARD")"/*.ko "$share"

claim "where nothing can survive, or the area is too small, it refuses with the cure"
fails_to_start 'kestrace boot-args --persist' --persist
start_ramoops 0x4000
fails_to_start 'a larger ramoops.record_size' --persist
guest 'rmmod ramoops reed_solomon'
start_ramoops 0x10000

claim "without a panic, the ring is saved at the end, and the kernel is left as it was"
grow_top_level_buffer
guest 'tracefs_state; cat /proc/sys/kernel/ftrace_dump_on_oops' >found
exits 0 'delays the reset by up to' kestrace record "${board[@]}" --no-symbols --persist "${seeks[@]}" -o calm.kes -- workload count 10
has err "such as a watchdog's"
kestrace report --json calm.kes >calm.json
holds calm.json "$seek_numbers == [range(10)]"
guest 'tracefs_state; cat /proc/sys/kernel/ftrace_dump_on_oops' >left
same_files left found

claim "after a panic, each CPU's last events are there, with the panic's message"
need_modules
guest 'insmod /opt/kes_alpha.ko'
kestrace record "${board[@]}" --no-symbols --persist --detach "${seeks[@]}" -e kmem/kmalloc -f 'bytes_req == 4242' >/dev/null
pid=$(guest 'held hop 10000')
crash "release $pid; echo 1 >/sys/module/kes_alpha/parameters/poke; echo c >/proc/sysrq-trigger"
start_ramoops 0x10000
recover run
# A text has no fields for this event, so its number is read from what the kernel printed.
jq -c 'def hex: explode | reduce .[] as $digit (0; . * 16 + $digit - if $digit > 96 then 87 else 48 end);
	if .event == "sys_enter" then .fields.args = (.text | [scan("[( ]([0-9a-f]+),")[0] | hex]) else . end' run.json >seeks.json
holds seeks.json "$ends_whole" --argjson count 10000
holds seeks.json "map(select(.fields.args[0] == 77)) | all(.pid == $pid and .comm == \"workload\")"
holds run.info '.[0].last_boot | .kept_in == "pstore" and .panic == "Kernel panic - not syncing: sysrq triggered crash"'
lacks run.err 'did not fit'
kestrace report run.kes >text 2>/dev/null
has text 'kmalloc: call_site=alpha_poked+0x'

claim "it has all that the kernel dumped, as its console shows, and says where that begins"
same "$(jq -s "$seek_numbers | length" seeks.json)" "$(grep -ac "sys_enter: NR $lseek (4d, " "$BOARD_DIR/console.log")"
same "$(jq .last_boot.whole_since run.info)" \
	"$(latest_first_event run.kes)"
exits 0 '' kestrace summary run.kes
has out 'Last boot from a dump in pstore; every event from'

claim "the events are on the log's clock: none comes before the line that it printed"
lacks run.err 'only about right'
kestrace report --json run.kes -e log,console >printed.json 2>/dev/null
holds printed.json 'map(select(.event == "log" and .fields.level)) as $lines | map(select(.event == "console") | . as $event |
	($lines[] | select(.fields.message == $event.text) | $event.ts - .ts)) | length > 10 and min == 0'

claim "a record that systemd-pstore has moved is found"
guest 'mount -t pstore pstore /sys/fs/pstore; mkdir -p /var/lib/systemd/pstore
	mv /sys/fs/pstore/dmesg-* /var/lib/systemd/pstore; rm /run/kestrace/last-boot/record-*'
recover moved
same_files moved.json run.json

claim "function_graph survives too"
guest 'rm -r /var/lib/systemd/pstore; umount /sys/fs/pstore'
kestrace record "${board[@]}" --no-symbols --persist --detach --graph __arm64_sys_lseek --graph-depth 1 >/dev/null 2>&1
crash 'workload count 20; echo c >/proc/sysrq-trigger'
start_ramoops 0x10000
recover graph
kestrace report graph.kes >text 2>/dev/null
same "$(grep -c '__arm64_sys_lseek()' text)" "$(grep -ac '__arm64_sys_lseek()' "$BOARD_DIR/console.log")"
has text 'Kernel panic'
lacks graph.err 'only about right'
holds graph.info '.[0].last_boot | .whole_since > 0 and .last_event > .whole_since'

claim "an oops that ends in a panic has its events, and both messages"
kestrace record "${board[@]}" --no-symbols --persist --detach "${seeks[@]}" >/dev/null 2>&1
oops 'workload count 10'
start_ramoops 0x10000
recover oops
lacks oops.err 'only about right'
holds oops.info '.[0].last_boot.panic | test("Fatal exception")'
holds oops.json 'any(.event == "sched_switch") and any(.event == "log" and (.fields.message | test("^pc : oops_at_once")))'

claim "a start that is refused leaves the dump in pstore"
fails_to_start 'no event "sched/swich"' --persist -e sched/swich
lacks err 'has been moved'

claim "after a reset without a panic, an earlier dump does not pass for the last boot's"
exits 0 'the end of the last boot has been moved' kestrace record "${board[@]}" --no-symbols --persist --detach
reset_unwarned
start_ramoops 0x10000
exits 1 'the last boot has left no events in pstore' kestrace recover "${board[@]}" -o none.kes
