#!/usr/bin/env bash
# A ring on a board wraps 100 times while tasks come and go.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

churn() {
	guest "for round in \$(seq $1); do
		for n in \$(seq 20); do (:); done
		head -c 80000 /dev/urandom | base64 -w 0 | dd bs=900 of=trace_marker 2>/dev/null
		ln -sf /opt/bin/workload /tmp/round\$round; /tmp/round\$round count 1000
	done"
}

start_recording run "${board[@]}" --ring 64K "${seeks[@]}" --cpu --trigger 'marker:now'
churn 30
read -r early_kb early_fds < <(footprint)
churn 60
read -r late_kb late_fds < <(footprint)
guest 'echo now >trace_marker'
await_recording run
kestrace info --json run.kes >info.json
echo "  $(jq '.excerpt.earlier_bytes / 65536 | floor' info.json) wraps; $early_kb KiB after a third of them, $late_kb KiB at the end"
((late_kb < early_kb + 512 && late_fds <= early_fds + 2)) || fail "it grew, to $late_fds descriptors from $early_fds"
holds info.json '.[0] | .complete and .excerpt.earlier_bytes > 100 * 65536'
holds run.json 'map(select(.fields.args[0] == 77))[-1000:] | all(.comm == "round60") and map(.fields.args[1]) == [range(1000)]'
# A ring drops whole frames, so before that time it may still have events of earlier rounds.
holds run.json 'map(select(.fields.args[0] == 77 and .ts >= $whole)) | all(.comm == "round60")' \
	--argjson whole "$(jq .excerpt.whole_since info.json)"
holds run.json 'any(.event == "print") and all(.comm != "<...>")'
