#!/usr/bin/env bash
# The highest rate of events that a recorder holds without loss, while every CPU is busy.
# shellcheck source=test/support/bench_board.sh
. "$(dirname "$0")/../support/bench_board.sh"

groups=(raw_syscalls)
flat_out=1000000000

# highest_rate NAME: from flat out, goes down by a fifth until a run holds both events of every call.
highest_rate() {
	local rate=$flat_out calls ns held
	while ((rate > 1000)); do
		read -r calls ns < <(guest "$(recorder "$1" meter flood $rate) 2>&1" | tr -d '\r' | grep -Ex '[0-9]+ [0-9]+')
		held=$(count_run "$1")
		((held < 2 * calls)) || break
		rate=$((calls * 800000000 / ns))
	done
	((held >= 2 * calls)) || fail "$1 loses events at any rate"
	echo "$((calls * 2000000 / ns))$( ((rate < flat_out)) || echo ', flat out')"
}

read -ra names <<<"${RECORDERS:-kestrace trace-cmd}"
printf '| CPUs |%s\n' "$(printf ' %s, thousand events/s |' "${names[@]}")"
printf '|---|%s\n' "$(printf -- '%.0s---|' "${names[@]}")"
for cpus in 1 2 4 8; do
	# This CPU needs no page table isolation, which would make an emulated system call ten times as slow.
	boot "-smp $cpus -cpu max,pauth=off,sve=off,sme=off"
	row="| $cpus |"
	for name in "${names[@]}"; do
		row+=" $(highest_rate "$name") |"
	done
	echo "$row"
done
