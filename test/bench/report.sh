#!/usr/bin/env bash
# A trace.dat as text, from the program's start to its end.
# shellcheck source=test/support/extra.sh
. "$(dirname "$0")/../support/extra.sh"
# shellcheck source=test/support/measure.sh
. "$root/test/support/measure.sh"

echo '| Recording | kestrace report, events/s | trace-cmd report | Times as fast |'
echo '|---|---|---|---|'
for file in "$data"/workloads/*.dat.xz; do
	xz -dc "$file" >trace.dat
	our_events trace.dat | sort >ours
	their_events trace.dat | sort >theirs
	same_files ours theirs
	# In turns, for a shared machine's speed drifts.
	for _ in {1..15}; do
		cpu_seconds kestrace report trace.dat >&3
		cpu_seconds trace-cmd report trace.dat
	done 3>our-times >their-times
	echo "$(basename "$file" .dat.xz) $(wc -l <ours) $(sort -g our-times | head -n 1) $(sort -g their-times | head -n 1)" |
		awk '{ printf "| %s | %.2f million | %.2f million | %.1f |\n", $1, $2 / $3 / 1e6, $2 / $4 / 1e6, $4 / $3 }'
done
