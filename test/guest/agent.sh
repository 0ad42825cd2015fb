#!/usr/bin/env bash
# The recorder's own events: its system calls are left out, and those that show it delaying others are kept.
# shellcheck disable=SC2016 # the board's shell has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

claim "its system calls are left out; its switches, wake-ups and interrupts are not"
start_recording run "${board[@]}" -e raw_syscalls -e sched_switch -e sched_waking -e irq
eventually has_arrived run 'map(select(.comm == "kestraced")) | any(.system == "irq") and any(.event == "sched_switch") and
	any(.event == "sched_waking" and .fields.comm == "kestraced")'
stop_recording run
holds run.json 'map(select(.comm == "kestraced") | .system) | unique == ["irq", "sched"]'

claim "no kernel filter does that for system calls, only for other events"
# What an interrupt allocates is kept, whichever task it met. So this asks for no events in interrupts.
start_recording run "${board[@]}" --no-symbols -e raw_syscalls -e kmem/kmalloc -f '!(common_flags & 24)'
same "$(guest 'cd instances/kestrace-*/events; cat raw_syscalls/*/filter; grep -c kestraced kmem/kmalloc/filter' | xargs)" 'none none 1'
stop_recording run
holds run.json 'all(.comm != "kestraced")'

claim "they are kept if they are asked for"
record_until 'any(.comm == "kestraced")' -e raw_syscalls --record-agent

claim "its workers take no huge pages, and a command keeps the board's setting"
start_recording run "${board[@]}" --no-symbols -e oom
same "$(guest 'grep THP_enabled /proc/$(ftrace_worker)/status' | xargs)" 'THP_enabled: 0'
stop_recording run
exits 0 '' kestrace record "${board[@]}" --no-symbols -e oom -o run.kes -- grep THP_enabled /proc/self/status
same "$(xargs <out)" "$(guest 'grep THP_enabled /proc/self/status' | xargs)"

claim "it stays on the CPUs and at the priority that it is given"
switches='map(select(.fields.prev_comm == "kestraced"))'
record_until "$switches | length >= 10" -e sched_switch --agent-cpus 1 --agent-priority 30
holds run.json "$switches | map([.cpu, .fields.prev_prio]) | unique == [[1, 69]]"
record_until "$switches | length >= 10" -e sched_switch --agent-priority -5
holds run.json "$switches | map(.fields.prev_prio) | unique == [125]"
fails_to_start 'none of the CPUs 5 is online' --agent-cpus 5
