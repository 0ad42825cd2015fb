#!/usr/bin/env bash
# A board's capture, cut and damaged at each of its frames. unit/capture does every offset of a small one.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

capture=$root/test/data/v1-armhf.kes
size=$(stat -c %s "$capture")
number_at() { od -An -tu"$2" -j "$1" -N "$2" "$capture" | tr -d ' '; }
# events_in FILE: which must have status 3.
events_in() {
	exits 3 'incomplete: ' kestrace info --json "$1"
	sed 's/^{"events":\([0-9]*\).*/\1/' out
}
flip() {
	cp "$capture" flipped.kes
	printf '%b' "\\0$(printf %o $(($(number_at "$1" 1) ^ 0x55)))" | dd of=flipped.kes bs=1 seek="$1" conv=notrunc status=none
}

total=$(kestrace info --json "$capture" | jq .events)
before=0 frames=0
for ((start = 16; start < size; start = end, frames++)); do
	end=$((start + 64 + $(number_at $((start + 8)) 4)))
	head -c $((end - 1)) "$capture" >cut.kes
	same "$(events_in cut.kes)" "$before"
	head -c $end "$capture" >cut.kes
	after=$total
	((end == size)) || after=$(events_in cut.kes)
	for offset in $((start + frames * 7 % 64)) $((end - 1)); do
		flip $offset
		same "$(events_in flipped.kes)" $((total - (after - before)))
	done
	before=$after
done
echo "$frames frames, $total events"
((frames > 10 && total > 0))
