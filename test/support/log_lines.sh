# shellcheck shell=bash
# For tests of the source logs on a board.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/suspend.sh
. "$(dirname "${BASH_SOURCE[0]}")/suspend.sh"

# The kernel takes only ten lines in five seconds from a program otherwise.
guest 'echo on >/proc/sys/kernel/printk_devkmsg; mkdir -p /var/log'

# lines_lie_between_markers FILE COUNT: of `workload log`, which writes a marker, a line and a marker back to back, 3 us
# apart. On a busy workstation an emulator cannot read two clocks that closely, so a line may be 100 us outside its markers.
# It can also be held up between any two, so the distance is judged by the median.
lines_lie_between_markers() {
	jq -sc '. as $all | ["before", "line", "after"] | map(. as $word | $all | map(select(.text | test("kes " + $word)))) | transpose' "$1" >triples
	holds triples '.[0] | length == $count and all(.[][]; . != null and .fields.approximate_time != true)' --argjson count "$2"
	jq -c 'map([.[1].ts - .[0].ts, .[2].ts - .[1].ts])' triples >distances
	echo "  the least and the median distance from a marker, in ns: $(jq -c 'flatten | sort | [.[0], .[length / 2]]' distances)"
	holds distances '.[0] | (flatten | min) > -1e5 and (map(max) | sort | .[length / 2 | floor] < 1e6)'
}

# has_line NAME TEXT: the recording has a line with that message by now.
has_line() {
	has_arrived "$1" "any(.fields.message == \"$2\")"
}
