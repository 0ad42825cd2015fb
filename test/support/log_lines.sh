# shellcheck shell=bash
# For tests of the source logs on a board.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/suspend.sh
. "$(dirname "${BASH_SOURCE[0]}")/suspend.sh"

# The kernel takes only ten lines in five seconds from a program otherwise.
guest 'echo on >/proc/sys/kernel/printk_devkmsg; mkdir -p /var/log'

# lines_lie_between_markers FILE COUNT: of `workload log`, which writes a marker, a line and a marker back to back. A busy
# workstation can hold the board up between any two, so the distance is judged by the median.
lines_lie_between_markers() {
	jq -sc 'map(select(.text | test("kes (before|line|after)")))' "$1" >triples
	holds triples '.[0] | map(.text | capture("kes (?<word>[a-z]+)").word) == [range($count) | "before", "line", "after"] and
		all(.fields.approximate_time != true)' --argjson count "$2"
	jq -c '[range(1; length; 3) as $i | [.[$i].ts - .[$i - 1].ts, .[$i + 1].ts - .[$i].ts]]' triples >distances
	echo "  the least and the median distance from a marker, in ns: $(jq -c 'flatten | sort | [.[0], .[length / 2]]' distances)"
	holds distances '.[0] | map(max) | sort | .[length / 2 | floor] < 1e6'
}

# has_line NAME TEXT: the recording has a line with that message by now.
has_line() {
	has_arrived "$1" "any(.fields.message == \"$2\")"
}
