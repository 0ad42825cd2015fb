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
	echo "$(basename "$file" .dat.xz) $(wc -l <ours) $(cpu_seconds kestrace report trace.dat) $(cpu_seconds trace-cmd report trace.dat)" |
		awk '{ printf "| %s | %.2f million | %.2f million | %.1f |\n", $1, $2 / $3 / 1e6, $2 / $4 / 1e6, $4 / $3 }'
done
