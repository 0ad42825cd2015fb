#!/usr/bin/env bash
# The memory of all of a recorder's processes, and what a daemon costs while it waits.
# shellcheck source=test/support/bench_board.sh
. "$(dirname "$0")/../support/bench_board.sh"

rounds=25000
names=${RECORDERS:-kestrace trace-cmd perf}
declare -A cells
for arch in ${BOARDS:-armhf arm64}; do
	boot_counting "$arch"
	for name in $names; do
		guest "meter memory $(recorder "$name" meter ping-pong $rounds)" >samples
		(($(count_run "$name") > 8 * rounds)) || fail "$name lacks events"
		# Steady is the workload's last moment.
		cells[$name]=$(awk '$1 > peak { peak = $1 } $2 { steady = $1; anonymous = $3 } END {
			printf " %.2f MB | %.2f MB | %.2f MB |", steady * 1.024e-3, anonymous * 1.024e-3, peak * 1.024e-3 }' samples)${cells[$name]-}
	done
done
echo '| Recorder | Steady PSS, arm64 | Anonymous | Peak | Steady PSS, armhf | Anonymous | Peak |'
echo '|---|---|---|---|---|---|---|'
for name in $names; do
	echo "| $name |${cells[$name]}"
done

kestrace keygen "$share/key" 2>/dev/null
# shellcheck disable=SC2016
guest 'serve kestraced-static --listen tcp://0.0.0.0 --key-file /share/key; cd /proc/$!
	sleep 1; cat status; sleep 600; cat status smaps_rollup; kill $!' |
	awk '/^Anonymous:/ { kb = $2 } /^Name:/ { before = switches; switches = 0 } /ctxt_switches:/ { switches += $2 }
		END { printf "\nA listening daemon has %d KiB of anonymous memory, and wakes %d times in 10 minutes.\n",
			kb, switches - before }'
