#!/usr/bin/env bash
# The kernel's text of each scene, and trace-cmd's, give what the scene's trace.dat gives.
# shellcheck source=test/support/extra.sh
. "$(dirname "$0")/../support/extra.sh"
# shellcheck source=test/support/summaries.sh
. "$root/test/support/summaries.sh"

unpack_boards
for dat in */*/trace.dat; do
	text=${dat%.dat}.txt
	claim "$text"
	kestrace summary --json "$dat" >binary.json 2>/dev/null
	kestrace summary --json "$text" >text.json 2>/dev/null
	holds text.json '.[0] | .events > 100 and .warnings == [] and .incomplete == []'
	differences_from_binary text.json binary.json >differences
	# Two of this task's preemptions are within 1 us of being its worst.
	[ "$text" != arm64/stacks/trace.txt ] || sed -i '/^preemptions \["dd","nice 0",141,null\] worst_from_ns/d' differences
	empty "$(cat differences)"

	kestrace export "$text" -o copy.dat 2>/dev/null
	kestrace summary --json copy.dat >copy.json 2>/dev/null
	empty "$(summary_differences text.json copy.json)"

	if [[ $text != */function_graph/* ]]; then
		events_of_text <"$text" >kernel
		kestrace report "$text" 2>/dev/null | events_of_text >ours
		same_files ours kernel
	fi

	claim "trace-cmd's text of $dat"
	trace-cmd report -l -t "$dat" >theirs.txt 2>/dev/null
	kestrace summary --json theirs.txt >text.json 2>/dev/null
	# It names no function's module.
	jq '.functions[].module = "kernel"' binary.json >unnamed.json
	empty "$(differences_from_binary text.json unnamed.json)"
done

claim "an event's group is the kernel's own, or is said not to be known"
grep -hv ^syscalls: ./*/tracefs/available_events | sort -u >events
awk -F: '{ print "a-1 [000] ..... 1.000000: " $2 ": x" }' events >all.txt
kestrace report --json all.txt 2>/dev/null | jq -r 'select(.event) | "\(.system):\(.event)"' | grep -v ^unknown: | sort -u >guessed
[ "$(wc -l <guessed)" -gt 300 ] || fail "too few groups are known"
empty "$(comm -13 events guessed)"
