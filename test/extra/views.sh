#!/usr/bin/env bash
# Every view of trace.dat files from other kernels, judged by trace-cmd and by Perfetto's engine.
# shellcheck source=test/support/extra.sh
. "$(dirname "$0")/../support/extra.sh"
# shellcheck source=test/support/perfetto.sh
. "$root/test/support/perfetto.sh"
has_engine || echo "SKIPPED: Perfetto's reading of them: TRACE_PROCESSOR is not set"

for file in "$data"/{workloads,public}/*.dat.xz; do
	claim "${file##*/}"
	xz -dc "$file" >given.dat
	exits 0 '' kestrace export "$file" -o copy.dat
	trace-cmd report -t given.dat >given.txt
	trace-cmd report -t copy.dat >copy.txt
	same_files given.txt copy.txt

	exits 0 '' kestrace export "$file" -o out.pftrace
	kestrace summary --json "$file" >summary.json 2>/dev/null
	holds summary.json ".[0].events == $(their_events given.dat | wc -l)"
	has_engine || continue
	loads out.pftrace
	! grep -q sched_switch given.txt || agrees_on_cpu_time "$file" out.pftrace
	if grep -q cpu_frequency: given.txt; then
		is out.pftrace "select count(*), sum(value) from counter join track on track_id = track.id where name = 'cpufreq' and value" \
			"$(sed -nE 's/.* cpu_frequency: +state=([0-9]+).*/\1/p' given.txt | awk '{ sum += $1 } END { print NR "," sum }')"
	fi
done
