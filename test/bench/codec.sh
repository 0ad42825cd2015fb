#!/usr/bin/env bash
# Bytes per event of recorded pages.
# shellcheck source=test/support/extra.sh
. "$(dirname "$0")/../support/extra.sh"

echo '| Recording | Events | Pages | zstd level 1 | Packed | Of zstd |'
echo '|---|---|---|---|---|---|'
for file in "$data"/{workloads,public}/*.dat.xz; do
	xz -dc "$file" >trace.dat
	"$TOOLS/../bench/codec_size" trace.dat |
		awk -v name="$(basename "$file" .dat.xz)" '{ printf "| %s | %d | %s | %s | %s | %.2f |\n", name, $1, $2, $3, $4, $4 / $3 }'
done
