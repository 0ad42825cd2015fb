#!/usr/bin/env bash
# CPUs go offline and come back during a session.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

cpu1=/sys/devices/system/cpu/cpu1/online

claim "one that is offline at the start, comes up, goes, and comes back is recorded whenever it runs"
guest "echo 0 >$cpu1"
start_recording run "${board[@]}" --no-symbols "${seeks[@]}"
guest "echo 1 >$cpu1; release \$(held hop 2000)
	echo 0 >$cpu1; release \$(held hop 2000)
	echo 1 >$cpu1; sleep 1; taskset 2 workload names"
stop_recording run
jq -c 'select(.fields.args[0] == 77)' run.json >seeks
holds seeks 'map(.cpu) == [(range(1000) | 0), (range(1000) | 1), (range(2000) | 0), (range(5) | 1)]'

claim "and the tasks that start on it then have their names"
holds seeks '.[4000:4002] | map(.comm) == ["first name", "renamed"]'
kestrace info --json run.kes >info.json
holds info.json '.[0] | .complete and .lost == 0 and .warnings == []'
