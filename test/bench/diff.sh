#!/usr/bin/env bash
# The time that `diff` takes beside the summaries of its inputs, and its memory for 10 runs and for 1,000.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# row LABEL KIND COUNT RUNS: each side is half of the runs, which are all one generated capture.
row() {
	rm -rf old new
	mkdir old new
	"$TOOLS/../bench/large_capture" "$2" "$3" >run.kes
	for ((run = 0; run < $4 / 2; run++)); do
		ln run.kes old/$run.kes
		ln run.kes new/$run.kes
	done
	# shellcheck disable=SC2016 # the inner shell's own "$"
	/usr/bin/time -o summaries -f '%U %S' sh -c 'for run; do kestrace summary "$run" || exit; done' - old/* new/* >out 2>err
	/usr/bin/time -o used -f '%U %S %e %M' kestrace diff old new --json >out 2>err
	holds out ".[0] | .old.runs + .new.runs == $4 and (.changes | length > 0 and all(.old == .new))"
	paste -d ' ' summaries used | awk -v label="$1" -v runs="$4" '{
		printf "| %s | %d | %.2f s | %.2f s | %.2f s | %.0f MB |\n", label, runs, $1 + $2, $3 + $4, $5, $6 * 1.024 / 1000 }'
}

echo '| Each run | Runs | Summaries, CPU time | diff, CPU time | diff, real time | Its peak memory |'
echo '|---|---|---|---|---|---|'
row 'a million events' events 1000000 10
row '500,000 samples' samples 500000 10
row '5,000 samples' samples 5000 10
row '5,000 samples' samples 5000 1000
