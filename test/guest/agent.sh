#!/usr/bin/env bash
# The recorder's own work: left out where it is noise, shown where it may be the culprit.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

claim "its system calls are left out; its switches, wake-ups and interrupts are not"
kestrace record "${board[@]}" -e raw_syscalls -e sched_switch -e sched_waking -e irq -d 1s -o run.kes
kestrace report --json run.kes | jq -c 'select(.comm == "kestraced")' >ours
holds ours 'map(.system) | unique == ["irq", "sched"]'
holds ours 'any(.event == "sched_waking" and .fields.comm == "kestraced") and any(.event == "sched_switch")'

claim "unless they are asked for"
kestrace record "${board[@]}" --no-symbols -e raw_syscalls --record-agent -d 500ms -o run.kes
kestrace report --json run.kes >events
holds events 'any(.comm == "kestraced")'

claim "it stays on the CPUs and at the priority that it is given"
start_recording run "${board[@]}" -e sched_switch --agent-cpus 1 --agent-priority 30
guest 'sleep 0.5'
stop_recording run
holds run.json 'map(select(.fields.prev_comm == "kestraced") | [.cpu, .fields.prev_prio]) | unique == [[1, 69]]'
kestrace record "${board[@]}" --no-symbols -e sched_switch --agent-priority -5 -d 300ms -o run.kes
kestrace report --json run.kes >events
holds events 'map(select(.fields.prev_comm == "kestraced") | .fields.prev_prio) | unique == [125]'
fails_to_start 'none of the CPUs 5 is online' --agent-cpus 5
