# shellcheck shell=bash
# Compares the summary of ftrace's text with that of another file of the same events.

# differences_from_binary TEXT.json BINARY.json: as summary_differences, for a file that the kernel's own pages made.
# The kernel's allocations and their notes are left out, because the text hides the addresses that pair them.
differences_from_binary() {
	local without='del(.kernel_allocations) | del(.notes[]? | select(test("never freed|frees of|allocates for its callers")))'
	summary_differences <(jq "$without" "$1") <(jq "$without" "$2")
}

# summary_differences TEXT.json OTHER.json: a line for each figure that differs by more than the text's precision.
#
# A timestamp is rounded to the microsecond, so a moment or a duration may be 1 us off, and a sum 1 us for each of
# its parts. Rows are matched by their names. What only one kind of file has is left out: its size, the device, the
# processes, and the addresses and modules of a stack's frames.
summary_differences() {
	jq -rn --slurpfile text "$1" --slurpfile other "$2" '
	def frames: map(.symbol) | join(";");
	def plain: del(.device, .recorder, .warnings, .tasks[]?.tgid) |
		walk(if type == "object" and has("waker_stack") then (.stack, .waker_stack) |= frames else . end);
	def name: if type == "object" then [(.[] | strings), .pid, .cpu] else . end | tojson;
	def by_name: group_by(name) | map({ key: (.[0] | name), value: (if length == 1 then .[0] else
		sort_by(.count) | to_entries | map(.key |= tostring) | from_entries end) }) | from_entries;
	def is_sum: test("^(total|busy|cpu|blocked|self|unknown|slices)_ns$|^ns$");
	def differences($path; $a; $b; $parts):
		if ($a | type) == "array" and ($b | type) == "array" then
			differences($path; $a | by_name; $b | by_name; $parts)
		elif ($a | type) == "object" and ($b | type) == "object" then
			($a + $b | keys[]) as $key |
			differences($path + [$key]; $a[$key]; $b[$key]; $b.count // $b.runs // $b.calls // $parts)
		elif ($a | type) == "number" and ($b | type) == "number" then
			($path[-1] | if is_sum then 1000 * ([$parts, 1] | max) elif test("_ns$") then 1000
				elif test("percent$") then 0.001 + 100 * 1000 * $parts / $other[0].duration_ns else 0 end) as $bound |
			select(($a - $b | fabs) > $bound) | "\($path | join(" ")): \($a), not \($b)"
		else
			select($a != $b) | "\($path | join(" ")): \($a), not \($b)"
		end;
	differences([]; $text[0] | plain; $other[0] | plain; 2 * ($other[0].cpus | length))'
}
