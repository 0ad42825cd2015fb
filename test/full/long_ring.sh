#!/usr/bin/env bash
# A ring on a board wraps 100 times while tasks come and go.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

# churn FIRST LAST: runs the rounds with those numbers.
churn() {
	guest "for round in \$(seq $1 $2); do
		for n in \$(seq 20); do (:); done
		head -c 80000 /dev/urandom | base64 -w 0 | dd bs=900 of=trace_marker 2>/dev/null
		ln -sf /opt/bin/workload /tmp/round\$round; /tmp/round\$round count 1000
	done"
}

# floor_from ROUND: runs 30 rounds, and prints the least KiB and the fewest descriptors of six readings among them.
# A single reading also has the buffers and files of the frame that is under way.
floor_from() {
	local round
	for ((round = $1; round < $1 + 30; round += 5)); do
		churn $round $((round + 4))
		footprint
	done | awk 'NR == 1 || $1 < kb { kb = $1 } NR == 1 || $2 < fds { fds = $2 } END { if (NR == 6) print kb, fds }'
}

# This fills the cache. A first read of the kernel's symbols takes 2 MB, and could end between the two measurements.
exits 0 '' kestrace record "${board[@]}" -e oom -o first.kes -- true
start_recording run "${board[@]}" --ring 64K "${seeks[@]}" --cpu --trigger 'marker:now'
churn 1 30
read -r early_kb early_fds < <(floor_from 31)
churn 61 90
read -r late_kb late_fds < <(floor_from 91)
guest 'echo now >trace_marker'
await_recording run
kestrace info --json run.kes >info.json
echo "  $(jq '.excerpt.earlier_bytes / 65536 | floor' info.json) wraps; $early_kb KiB in the second quarter, $late_kb KiB in the last"
((late_kb < early_kb + 512 && late_fds <= early_fds + 2)) || fail "it grew, to $late_fds descriptors from $early_fds"
holds info.json '.[0] | .complete and .excerpt.earlier_bytes > 100 * 65536'
holds run.json 'map(select(.fields.args[0] == 77))[-1000:] | all(.comm == "round120") and map(.fields.args[1]) == [range(1000)]'
# A ring drops whole frames, so before that time it may still have events of earlier rounds.
holds run.json 'map(select(.fields.args[0] == 77 and .ts >= $whole)) | all(.comm == "round120")' \
	--argjson whole "$(jq .excerpt.whole_since info.json)"
holds run.json 'any(.event == "print") and all(.comm != "<...>")'
