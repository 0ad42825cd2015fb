#!/usr/bin/env bash
# `top` on a board, against the summary of the capture that it keeps.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

# watch_spinner ARGUMENT...: runs a busy loop under `top`, until three screens have shown it.
watch_spinner() {
	: >screens
	kestrace top "${board[@]}" --no-symbols --json --interval 300ms -o run.kes "$@" -- \
		sh -c 'echo spinner >/proc/$$/comm; while :; do :; done' >screens 2>err &
	local top=$!
	eventually has_spun
	kill -INT $top
	wait $top
}
has_spun() { jq -se 'map(select(any(.tasks[]; .comm == "spinner"))) | length >= 3' screens >/dev/null 2>&1; }

# agrees FILTER: it gives the same for each whole interval but the first as for those times of the capture.
agrees() {
	local screen from to
	while read -r screen; do
		read -r from to < <(jq -r '"\(.from_ns) \(.to_ns)"' <<<"$screen")
		# `summary` takes a whole microsecond for one that was rounded.
		[[ $from != *000 && $to != *000 ]] || continue
		same "$(jq -c "$1" <<<"$screen")" "$(kestrace summary run.kes --json --from "${from}ns" --to "${to}ns" | jq -c "$1")"
	done < <(sed '1d; $d' screens | tail -n 3)
}

claim "with no flags it has the CPUs, the tasks, the interrupts and the counters"
watch_spinner
holds screens 'any(.cpus != [] and .tasks[0].comm == "spinner" and .interrupts != [])'
holds screens 'any(.counters != [])'
agrees '[.events, .interrupts, (.cpus | map(.busy_ns)), (.tasks | map([.pid, .cpu_ns, .runs]))]'

claim "the intervals' CPU time adds up to the capture's, but for the nanosecond between each two"
kestrace summary run.kes --json >whole
holds screens '(map(.tasks[] | select(.comm == "spinner")) | first.pid) as $pid |
	($whole[0].tasks[] | select(.pid == $pid).cpu_ns) - (map(.tasks[] | select(.pid == $pid).cpu_ns) | add) |
	. >= 0 and . <= $count' --slurpfile whole whole --argjson count "$(wc -l <screens)"

claim "a command's own tasks are known before it ends, and samples give its functions"
watch_spinner --only-command -e sched_switch --cpu
holds screens 'any(.hot_functions != [] and .tasks[0].cpu_ns > 0 and .tasks[0].runs > 0)'
agrees '[.samples, (.tasks | map([.pid, .cpu_ns, .samples])), (.hot_functions | length)]'
