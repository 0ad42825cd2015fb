# Reads what heaptrack_interpret writes, and prints "FUNCTION CALLS BYTES LIVE_BYTES" for each function that has allocated.
function number(hex,    value, i) {
	for (i = 1; i <= length(hex); i++)
		value = value * 16 + index("0123456789abcdef", substr(hex, i, 1)) - 1
	return value + 0
}
$1 == "s" { strings[++string_count] = $3 }
# An address has its inlined functions first, with a file and a line each.
$1 == "i" { functions[++address_count] = NF < 4 ? "" : strings[number(NF > 6 ? $(NF - 2) : $4)] }
$1 == "t" { traces[++trace_count] = functions[number($2)] }
$1 == "a" { sizes[kinds + 0] = number($2); owners[kinds++] = traces[number($3)] }
$1 == "+" { kind = number($2); calls[owners[kind]]++; bytes[owners[kind]] += sizes[kind]; live[owners[kind]] += sizes[kind] }
$1 == "-" { kind = number($2); live[owners[kind]] -= sizes[kind] }
END { for (name in calls) print name, calls[name], bytes[name], live[name] }
