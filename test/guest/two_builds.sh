#!/usr/bin/env bash
# Two builds that differ in one function give that function alone. It needs a board whose clock counts instructions.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/sampled.sh
. "$(dirname "$0")/../support/sampled.sh"

put_program app-1 "$arch" -funwind-tables "$programs/two_builds.c"
put_program app-2 "$arch" -funwind-tables -DSLOWER "$programs/two_builds.c"
put_program app-3 "$arch" -funwind-tables -DPAUSE_MS=90 "$programs/two_builds.c"

claim "the builds have other names, pids and addresses, and only the slower function is significant"
# The whole task is 9% slower. Five runs would measure that only to within 8.5%.
for build in 1 2; do
	exits 0 '' kestrace record "${board[@]}" --no-symbols --cpu=2999 --repeat 12 -o cpu-$build -- /tmp/app-$build
done
exits 4 '' kestrace diff cpu-1 cpu-2 --json --fail-over 5% -o change.svg "${debug[@]}"
lacks err alike
holds out '.[0].changes | map(select(.significant and .table == "hot_functions")) |
	map(.name) == ["decode"] and .[0].percent > 45 and .[0].percent < 55 and .[0].column == "self_ns"'
holds out '.[0] | .basis == "totals" and .changes[0].name == "decode"'
holds out '.[0].changes | map(select(.over_limit and .table == "tasks") | .name) == ["app-1"]'
same "$(grep -c '<title>decode: ' change.svg)" 1
exits 0 '' kestrace diff cpu-1 cpu-2 --fail-over hot_functions:draw=5% "${debug[@]}"

claim "without debug files, the two programs' code is one row"
exits 0 '' kestrace diff cpu-1 cpu-2 --json -o unnamed.svg
holds out '.[0].changes | map(select(.table == "hot_functions" and (.name | startswith("[app")))) |
	map(.name) == ["[app-1]"] and .[0].old > 0 and .[0].new > .[0].old and .[0].percent < 50'
lacks unnamed.svg 'app-2'

claim "a longer sleep is found on the start-up path, at its line"
for build in 1 3; do
	exits 0 '' kestrace record "${board[@]}" --no-symbols --off-cpu --repeat 3 -o path-$build -- /tmp/app-$build
done
exits 4 '' kestrace diff path-1 path-3 --json --fail-over path=5% "${debug[@]}"
holds out '.[0].changes | map(select(.over_limit and .column == "ns")) | length == 1 and
	(.[0] | .keys.stack == "settle" and (.source | startswith("two_builds.c:")) and (.new - .old - 8e7 | fabs) < 1e6)'

claim "a budget for lateness is judged by the figure of summary --task"
put_program ticker "$arch" "$programs/two_builds.c" -DTICKS=20
exits 0 '' kestrace record "${board[@]}" --no-symbols --off-cpu -o ticks.kes -- /tmp/ticker
worst=$(kestrace summary ticks.kes --task ticker --json 2>err | jq -e '.threads[0].lateness.worst_ns')
exits 0 passed kestrace summary ticks.kes --fail-if "late:ticker>${worst}ns"
exits 4 FAILED kestrace summary ticks.kes --task ticker --fail-if "late:ticker>$((worst - 1))ns"
