#!/usr/bin/env bash
# Parsing kallsyms, and naming an address, beside libtraceevent.
# shellcheck source=test/support/extra.sh
. "$(dirname "$0")/../support/extra.sh"

unpack_boards
for file in */proc/kallsyms; do
	mv "$file" "${file%%/*}.kallsyms"
done
for file in "$data"/public/*.kallsyms.xz; do
	xz -dc "$file" >"$(basename "$file" .xz)"
done

echo '| kallsyms | Lines | Parse | libtraceevent | Times as fast | Lookup | libtraceevent | Times as fast |'
echo '|---|---|---|---|---|---|---|---|'
for file in *.kallsyms; do
	"$TOOLS/../bench/symbol_speed" "$file" | awk -v name="${file%.*}" '{
		printf "| %s | %d | %.1f ms | %.1f ms | %.1f | %.0f ns | %.0f ns | %.1f |\n", name, $1, $2, $3, $3 / $2, $4, $5, $5 / $4 }'
done
