#!/usr/bin/env bash
# The summary names the victim, the culprit and the size of two known delays; and a trace.dat loses nothing.
# The bounds are tight, so this needs a board whose clock counts instructions.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/viewed.sh
. "$(dirname "$0")/../support/viewed.sh"
# shellcheck source=test/support/rows.sh
. "$root/test/support/rows.sh"

# explains FILE: its summary has the delays that the program measured itself, and printed into `out`. The hog
# runs for 150 ms, and the holder sleeps for 300 ms.
explains() {
	local saw=(--argjson preempted "$(sed -n 's/^preempted //p' out)" --argjson blocked "$(sed -n 's/^blocked //p' out)")
	exits 0 '' kestrace summary --json "$1"
	claim "the wake-up that the hog held back"
	holds out '.[0].wakeups[] | select(.comm == "victim") | .priority == "FIFO 80" and .median_ns < .worst_ns / 5 and
		.worst_ns >= 150e6 and .worst_ns <= $preempted and
		(.ran_instead[0] | .comm == "hog" and .priority == "FIFO 90" and .ns >= 150e6)' "${saw[@]}"
	exits 0 '' kestrace summary --json "$1" --task victim --top 30
	jq -c '.threads[0].worst[]' out >intervals
	holds intervals 'length >= 25 and all(.running_ns + .runnable_ns + .blocked_ns == .ns)'
	holds intervals 'any(.runnable_ns >= 150e6 and .ran_instead[0].comm == "hog")'
	claim "the mutex, its holder, and the sleep that the holder was in"
	holds intervals 'map(.sleeps[] | select(.wakers[0].comm == $name)) | max_by(.ns) |
		.ns <= $blocked and .ns > $blocked - 2e6 and .ns > 299e6 and (.stack | any(test("futex"))) and
		(.wakers[0].slept | .ns > 299e6 and (.stack | any(test("nanosleep")))) and .wakers[1].interrupt' \
		"${saw[@]}" --arg name "$hostile"
}

claim "record ends in a flame graph, and keeps the capture without overwriting one"
echo mine >blocked.kes
exits 0 'xdg-open blocked.svg' kestrace record "${board[@]}" --off-cpu -o blocked.svg -- /tmp/late
same "$(cat blocked.kes)" mine
has blocked.svg 'blocked time'
blocked_ms=$(($(sed -n 's/^blocked //p' out) / 1000000))
explains blocked-2.kes
holds out '.[0].threads[0].cut_by == "sleeps"'
exits 0 '' kestrace summary blocked-2.kes --task victim
has out 'behind hog ('
has out "woken by $hostile ("
exits 1 'kestrace record TARGET --cpu' kestrace export blocked-2.kes -o cpu.svg --weight samples
[ ! -e cpu.svg ]

claim "blocked time is on the stacks where the task slept"
kestrace export blocked-2.kes -o - --format folded --off-cpu --comm victim >stacks
between $((blocked_ms - 2)) $((blocked_ms + 2)) "$(awk '/futex/ { ns += $NF } END { printf "%d", ns / 1e6 }' stacks)"

record_all
explains all.kes
holds out '.[0].threads[0] | .cut_by == "markers" and .intervals == 30 and .worst[0].name == "frame"'

claim "the summary's counts are the report's"
kestrace report --json all.kes "${debug[@]}" >all.json
exits 0 '' kestrace summary --json all.kes "${debug[@]}"
# Each value of the counter holds until the next, and the last until the end.
mean=$(jq -s --argjson last "$(jq .to_ns out)" '[(.[] | select(.fields.buf? // "" | test("^C.*cycle")).ts), $last] |
	([range(30) as $i | $i * (.[$i + 1] - .[$i])] | add) / ($last - .[0])' all.json)
holds out '.[0] | .lost.events == 0 and (.slices[] | select(.name == "frame") | .count == 30 and .longest_ns > 299e6) and
	(.counters[] | select(.name == "cycle") | [.count, .least, .most] == [30, 0, 29] and (.mean - $mean | fabs) < 0.01) and
	.recorder.cpu_ns > 0' --argjson mean "$mean"
if [ "$arch" = riscv64 ]; then
	echo "SKIPPED: the slowest call, since here a function of the kernel is timed only with its vmlinux"
else
	holds out '.[0].slowest_calls | any(.comm == "victim" and .duration_ns > 299e6)'
fi
timer=$(fact_of "$arch" timer)
for pair in 'probes wrote select(.event == "wrote")' "interrupts $timer select(.fields.name == \"$timer\")"; do
	read -r table name choice <<<"$pair"
	count=$(jq -s "map($choice) | length" all.json)
	# One may still be under way at the end.
	between $((count - 1)) "$count" "$(jq ".${table}[] | select(.name == \"$name\") | .count" out)"
done
# The hog spins for 150 ms, which is 30 samples.
holds out '.[0].hot_functions[] | select(.function == $name) | .self == $count and .self >= 28 and .self <= 32' --arg name "$hostile" \
	--argjson count "$(jq -s 'map(select(.event == "sample" and .stack[0].symbol == $name)) | length' --arg name "$hostile" all.json)"
holds out '.[0].functions[] | select(.function == "ksys_write") | .calls >= 121 and .total_ns > .self_ns'

claim "the rows for a database have every table and every stack"
rows_agree_with_views all.kes "${debug[@]}"

claim "a name stays text in a flame graph"
exits 0 '' kestrace export all.kes -o cpu.svg "${debug[@]}"
has cpu.svg '&#60;/script&#62;&#60;b&#62;&#38;&#34;'
lacks cpu.svg '<b>'

claim "trace-cmd reads the same events from a trace.dat"
exits 0 'kernelshark -i all.dat' kestrace export all.kes -o all.dat
# A task that has all but ended is sampled as pid -1, whose sign is lost in trace-cmd's "NAME-PID".
jq -r '"\(.ts) \(.cpu // 0) \(.pid | fabs) \(.event)"' all.json | sort >ours
their_events all.dat | sort >theirs
same_files ours theirs
trace-cmd report all.dat >text
has text "done: $hostile"
has text 'function=hrtimer_wakeup'
has text 'size='
