#!/usr/bin/env bash
# Filters, stacks, clocks, buffer sizes and categories.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

claim "a kernel filter, and a stack for just the events that ask for one"
start_recording run "${board[@]}" -e sys_exit -f "id == $lseek && ret == -9" \
	-e sched_process_exit -f 'comm == "workload"' --stack -e sched_process_exit -f 'comm == "cat"'
guest "release \$(held seek 50); cat /dev/null; env true"
stop_recording run
holds run.json 'map(select(.event == "sys_exit")) | length == 50'
holds run.json 'map(select(.event != "sys_exit") | "\(.comm) \(.event)") | unique ==
	["cat sched_process_exit", "workload kernel_stack", "workload sched_process_exit"]'
kestrace report run.kes -e sched_process_exit --comm 'work*' >text
has text ': <stack trace>'
grep -qE '^ => .*sys_exit_group$' text || fail "the stack lacks the system call: $(cat text)"
lacks text ': sys_exit'
lacks text ' cat-'

claim "a filter for a group takes the events that have its fields, and says so"
# The network's traffic brings both hard and soft interrupts. On s390x, its hard one is named AIO.
interrupts='map(select(.fields.name // "" | test("^(virtio|AIO)"))) | length >= 3'
record_until "$interrupts" -e irq -f 'irq >= 0'
has run.err 'warning: left out'
holds run.json 'map(.event) | unique == ["irq_handler_entry", "irq_handler_exit"]'

claim "a name with ! is left out"
tasklets=$(guest '[ ! -d events/irq/tasklet_entry ] || echo ",!tasklet_*"')
record_until "$interrupts" -e irq -e "!softirq_*$tasklets"
holds run.json 'map(.event) | unique == ["irq_handler_entry", "irq_handler_exit"]'
fails_to_start 'only the first 15 bytes' --comm 'a-name-that-is-too-long*'

claim "a pid takes the threads that it has, and those and the children that it starts"
pid=$(guest 'held threads')
start_recording run "${board[@]}" --no-symbols "${seeks[@]}" -e sched_process_exit --stack --pid "$pid"
guest "release \$(held seek 50); release $pid"
stop_recording run
holds run.json "map(select(.fields.args) | [.fields.args[1], .tgid == $pid]) == [[1, true], [2, true], [3, false]]"
holds run.json '[map(select(.event == "kernel_stack", .event == "sched_process_exit") | .event) | group_by(.)[] | length] == [4, 4]'

claim "a task name takes its own events, and switches to it"
start_recording run "${board[@]}" --no-symbols -e sys_enter -e sched_switch --comm workload
guest "release \$(held seek 50)"
stop_recording run
holds run.json 'all(.comm == "workload" or .fields.next_comm == "workload") and any(.comm != "workload")'
holds run.json "map(select(.fields.id == $lseek)) | length == 50"

claim "pids and a name take the tasks of either, and each event once"
guest 'cp /opt/bin/workload /tmp/other'
other=$(guest "/tmp/other threads >/dev/null 2>&1 & until_true is_stopped \$!; echo \$!")
both=$(guest 'held seek 1')
start_recording run "${board[@]}" --no-symbols "${seeks[@]}" -e sched_switch --pid "$other" --pid "$both" --comm 'work*'
guest "release $other; release $both; release \$(held seek 2)
	/tmp/other seek 5 >/dev/null 2>&1 & until_true is_stopped \$!; release \$!; rm /tmp/other"
stop_recording run
holds run.json "$seek_numbers == [1, 2, 3, 0, 0, 1]"
for pid in "$other" "$both"; do
	kestrace summary --json --task "$pid" run.kes >task.json
	holds task.json '.[0].threads[0].running_ns > 0'
done

claim "a CPU"
if [ "$(guest nproc)" = 1 ]; then
	echo "SKIPPED: this board has only one"
else
	start_recording run "${board[@]}" --no-symbols "${seeks[@]}" --on-cpus 1
	guest "release \$(held hop 3000)"
	stop_recording run
	holds run.json "$seek_numbers == [range(1000; 2000)]"
fi

claim "a clock and a buffer size, with names still right"
for clock in mono local tai; do
	start_recording run "${board[@]}" --no-symbols "${seeks[@]}" --clock $clock --buffer-size 200K
	guest 'workload names; cat instances/*/trace_clock instances/*/buffer_size_kb' >settings
	stop_recording run
	has settings "[${clock/tai/boot}]"
	kestrace info --json run.kes >info.json
	holds info.json ".[0] | .clock == \"$clock\" and .warnings == [] and .streams[0].buffer_size_kb == $(tail -n 1 settings)"
	holds info.json '.[0].streams[0].buffer_size_kb | . >= 200 and . < 220'
	holds run.json 'map(select(.fields.args[0] == 77) | .comm)[0:2] == ["first name", "renamed"]'
done

claim "categories take what the kernel has"
categories=(sched irq power block net memory workqueue timer syscalls i2c spi gpio mmc regulator clk binder)
start_recording run "${board[@]}" --no-symbols "${categories[@]/#/-e}"
guest 'cat instances/*/set_event | cut -d: -f1 | sort -u' >groups
stop_recording run
has run.err 'no events of the category "binder"'
for group in sched irq power block net tcp kmem vmscan workqueue timer raw_syscalls spi gpio regulator clk; do
	# A mainframe has none of those devices.
	[[ $arch != s390x || ! $group =~ ^(spi|gpio|regulator|clk)$ ]] || continue
	grep -qx $group groups || fail "$group is not enabled"
done
