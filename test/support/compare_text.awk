# Usage: awk -f compare_text.awk KINDS KERNEL OURS
#
# The files have a line for each event: its kind, and events_of_text() of the kernel's text and ours.
# A kind matches if all of its events do. Where one does not, each word of ours must be the kernel's,
# or a placeholder for what only the kernel knows, or a raw field that the kernel does not show as
# another number.

function is_explained(theirs, ours,    a, b, count, i, name) {
	count = split(ours, b, /[ ,|]+/)
	split(theirs, a, /[ ,|]+/)
	for (i = 1; i <= count; i++) {
		if (i <= 5 ? a[i] == b[i] : index(theirs, b[i]) || b[i] ~ /(^|[=(])(\?|0x[0-9a-f]+)[):]?$/)
			continue
		name = substr(b[i], 1, index(b[i], "="))
		if (i <= 5 || name !~ /^[A-Za-z_0-9]+=$/ || (theirs " ") ~ (" " name "[0-9]+ "))
			return 0
	}
	return 1
}

FILENAME == ARGV[1] { kind[FNR] = $0; next }
FILENAME == ARGV[2] { kernel[FNR] = $0; next }
{
	seen[kind[FNR]] = 1
	if ($0 == kernel[FNR])
		next
	explained = is_explained(kernel[FNR], $0)
	if (!differs[kind[FNR]]++ || (!explained && wrong < 10))
		printf "  %s %s\n    kernel: %s\n    ours:   %s\n", explained ? "differs:" : "WRONG:", kind[FNR], kernel[FNR], $0
	wrong += !explained
}
END {
	for (name in seen) {
		part = name ~ /^syscalls\// ? "syscalls" : "other"
		total[part]++
		equal[part] += !(name in differs)
	}
	printf "  %d events; %d of %d kinds match, and %d of %d system call kinds\n", FNR, equal["other"],
		total["other"], equal["syscalls"], total["syscalls"]
	exit wrong || total["other"] < 90 || equal["other"] < 0.9 * total["other"] || equal["syscalls"] < total["syscalls"]
}
