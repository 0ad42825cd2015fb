#!/usr/bin/env bash
# An export to Perfetto, of a recording that is repeated to 1 and to 50 million events.
# shellcheck source=test/support/extra.sh
. "$(dirname "$0")/../support/extra.sh"

echo '| Recording | Events | Events/s | Peak memory |'
echo '|---|---|---|---|'
for file in "$data"/workloads/*.dat.xz; do
	xz -dc "$file" >trace.dat
	for millions in 1 50; do
		"$TOOLS/../bench/repeat" trace.dat "${millions}000000" >long.dat
		exits 0 ": ${millions}000000 events" /usr/bin/time -o used -f '%U %S %M' \
			kestrace export long.dat -o /dev/null --format perfetto
		awk -v name="$(basename "$file" .dat.xz)" -v millions=$millions \
			'{ printf "| %s | %d million | %.1f million | %.0f MB |\n", name, millions, millions / ($1 + $2), $3 * 1.024 / 1000 }' used
	done
done
