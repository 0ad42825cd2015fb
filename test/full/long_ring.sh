#!/usr/bin/env bash
# A ring on a board wraps 100 times while tasks come and go, and then 200 sessions follow one another.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

footprint() {
	guest "for pid in \$(pidof kestraced); do cat /proc/\$pid/status; ls /proc/\$pid/fd; done" |
		awk '$1 == "RssAnon:" { kb += $2 } /^[0-9]+$/ { fds++ } END { print kb, fds }'
}
churn() {
	guest "for round in \$(seq $1); do
		for n in \$(seq 100); do (:); done
		ln -sf /opt/bin/workload /tmp/round\$round; /tmp/round\$round count 20000
	done"
}

start_recording run "${board[@]}" --ring 64K "${seeks[@]}" --cpu --trigger 'marker:now'
churn 50
read -r early_kb early_fds < <(footprint)
churn 100
read -r late_kb late_fds < <(footprint)
guest 'echo now >trace_marker'
await_recording run
kestrace info --json run.kes >info.json
echo "  $(jq '.excerpt.earlier_bytes / 65536 | floor' info.json) wraps; $early_kb KiB after a third of them, $late_kb KiB at the end"
((late_kb < early_kb + 512 && late_fds <= early_fds + 2)) || fail "it grew, to $late_fds descriptors from $early_fds"
holds info.json '.[0] | .complete and .excerpt.earlier_bytes > 100 * 65536'
holds run.json 'map(select(.fields.args[0] == 77)) | length > 1000 and all(.comm | test("^round(99|100)$")) and last.fields.args[1] == 19999'
holds run.json 'any(.event == "print") and all(.comm != "<...>")'

claim "200 sessions leave nothing"
is_alone() { [ "$(guest 'pidof kestraced | wc -w')" = 1 ]; }
eventually is_alone
before=$(footprint; guest 'tracefs_state; ls /run/kestrace')
for _ in {1..200}; do
	exits 0 '' kestrace record "${board[@]}" --no-symbols -e sched_switch --buffer-size 16K -d 1ms -o run.kes
done
eventually is_alone
same "$(footprint; guest 'tracefs_state; ls /run/kestrace')" "$before"
echo "  KiB and descriptors: $(head -n 1 <<<"$before")"
