#!/usr/bin/env bash
# `top` on a board, against the summary of the capture that it keeps.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"
# shellcheck source=test/support/viewer.sh
. "$root/test/support/viewer.sh"

# watch_spinner FILTER ARGUMENT...: runs a busy loop under `top`, until the jq FILTER is true of a screen that shows it.
# Leaves in `spun` at least two screens from after the loop's start, and before the session's end.
watch_spinner() {
	: >screens
	kestrace top "${board[@]}" --no-symbols --json --interval 300ms -o run.kes "${@:2}" -- \
		sh -c 'printf spinner >/proc/$$/comm; while :; do :; done' >screens 2>err &
	local top=$!
	eventually has_spun "$1"
	kill -INT $top
	wait $top
}
has_spun() {
	jq -sc 'map(select(any(.tasks[]; .comm == "spinner")))[1:][]' screens >spun 2>/dev/null &&
		jq -se "length >= 2 and any($1)" spun >/dev/null
}

# agrees FILTER: it gives the same for the last of those screens as for their times of the capture.
agrees() {
	local screen from to
	while read -r screen; do
		read -r from to < <(jq -r '"\(.from_ns) \(.to_ns)"' <<<"$screen")
		# `summary` takes a whole microsecond for one that was rounded.
		[[ $from != *000 && $to != *000 ]] || continue
		same "$(jq -c "$1" <<<"$screen")" "$(kestrace summary run.kes --json --from "${from}ns" --to "${to}ns" | jq -c "$1")"
	done < <(tail -n 3 spun)
}

claim "with no flags it has the CPUs, the tasks, the interrupts and the counters, as the capture has them"
watch_spinner '.cpus != [] and .interrupts != [] and .counters != []'
agrees '[.events, .cpus, .tasks, .interrupts]'

claim "a command's own tasks are known before it ends, and samples give its functions"
watch_spinner '.hot_functions != [] and .tasks[0].runs > 0' --only-command -e sched_switch --cpu
agrees '[.samples, (.tasks | map([.pid, .cpu_ns, .samples])), (.hot_functions | length)]'

claim "a live view's timeline has the calls that --slower-than lets through, and its tables have all"
start_serving "${board[@]}" --no-symbols -o calls.kes --only-command --latency hrtimer_nanosleep --slower-than 2s -- \
	sh -c 'sleep 0.001; sleep 0.001; sleep 2.1'
eventually is_indexed
end=$(jq '.captures[0].end' answer)
ask tracks
ask "items?from=0&to=$end&step=$end&tracks=$(jq -r '[.tracks[] | select(.kind | IN("slices", "events", "calls")).id] | join(",")' answer)"
holds answer '[.[0].lanes[].count[]] | add == 1'
stop_serving
same "$(kestrace summary calls.kes --json | jq -c '[.probes[].count]')" '[3]'
