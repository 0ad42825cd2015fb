#!/usr/bin/env bash
# Whether a recorder holds every event while each CPU makes system calls as fast as it can.
# shellcheck source=test/support/bench_board.sh
. "$(dirname "$0")/../support/bench_board.sh"

groups=(raw_syscalls)
runs=${RUNS:-10}

# flat_out NAME: prints how many runs lacked an event of a call, and the median of their rates.
flat_out() {
	local run calls ns lossy=0 rates=()
	for ((run = 0; run < runs; run++)); do
		read -r calls ns < <(guest "$(recorder "$1" meter flood 1000000000) 2>&1" | tr -d '\r' | grep -Ex '[0-9]+ [0-9]+')
		(($(count_run "$1") >= 2 * calls)) || lossy=$((lossy + 1))
		rates+=($((calls * 2000000 / ns)))
	done
	echo "$lossy of $runs | $(printf '%s\n' "${rates[@]}" | sort -n | sed -n "$(((runs + 1) / 2))p")"
}

echo '| Board | CPUs | Recorder | Runs with a loss | Thousand events/s |'
echo '|---|---|---|---|---|'
for board in ${BOARDS:-arm64 armhf}; do
	# On two real cores, the armhf kernel does not finish its boot with 8 CPUs.
	if [ "$board" = armhf ]; then counts=4; else counts='4 8'; fi
	for cpus in ${CPUS:-$counts}; do
		# This CPU needs no page table isolation, which would make an emulated system call ten times as slow.
		boot "-smp $cpus $([ "$board" = armhf ] || echo -cpu max,pauth=off,sve=off,sme=off)" "$board"
		for name in ${RECORDERS:-kestrace trace-cmd}; do
			echo "| $board | $cpus | $name | $(flat_out "$name") |"
		done
	done
done
