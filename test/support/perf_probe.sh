# shellcheck shell=bash
# Our sites and variables beside perf probe's, with the DWARF as llvm-dwarfdump reads it for the judge.
: "${root:?source lib.sh first}"

# random_specs VMLINUX COUNT: seeded specs of five kinds, about places that llvm-symbolizer names. After a tab,
# each has the function that it is in.
random_specs() {
	sample_addresses "$1" "$2" | their_frames "$1" | jq -r '.Symbol |
		select(.[0].Line > 0 and all(.FunctionName != "" and .StartLine > 0) and (.[-1].FileName | endswith(".c"))) |
		(map(select(.FileName | endswith(".c")))[0]) as $own | ($own.FileName | split("/")[-3:] | join("/")) as $file |
		[[$own, $own.FunctionName + " $params"], [$own, "\($file):\($own.Line) $vars"], [.[-1], .[-1].FunctionName + "%return $retval"],
		 [$own, "\($own.FunctionName):\([$own.Line - $own.StartLine, 0] | max) $vars"], [.[0], .[0].FunctionName + " $params"]
		][input_line_number % 5] | "\(.[1])\t\(.[0].FunctionName)"'
}

# probe_case VMLINUX SPEC FUNCTION THEIRS: one case for judge_probes. THEIRS has perf's definitions.
probe_case() {
	printf 'spec\t%s\t%s\n' "$2" "$3"
	cat "$4"
	kestrace record --print-config --vmlinux "$1" --probe "$2" 2>/dev/null || true
	echo end
}

# are_equal LEFT RIGHT: whether two pieces of arithmetic agree, for large, small and negative values of x0 to x31.
are_equal() {
	local round register
	for round in 0 1 2 3 4 5 6 7; do
		for register in {0..31}; do
			local "x$register=$(((round * 32 + register + 1) ** 3 * 0x2545f4914f6cdd1d >> round % 4 * 20))"
		done
		[ $(($1)) = $(($2)) ] || return 1
	done
}

# section_of FILE NAME: its index and its offset.
section_of() {
	readelf -SW "$1" | sed -nE "s/^ *\[ *([0-9]+)\] $2 +PROGBITS +0+ ([0-9a-f]+) .*/\1 0x\2/p"
}

# judge_probes VMLINUX CASES: prints a verdict for each site and variable. One that starts with "WRONG" is a fault.
judge_probes() {
	local verdict detail left right otherwise index info loclists
	if [ ! -e narrowed ]; then
		llvm-nm-14 "$1" >symbols
		readelf -wF "$1" >frames
		cp "$1" narrowed
	fi
	read -r index info < <(section_of "$1" .debug_info)
	read -r _ loclists < <(section_of "$1" .debug_loclists)
	awk -v vmlinux="$1" -v copy=narrowed -v frames=frames -v info=$((info)) -v loclists=$((loclists)) \
		-v info_header=$(($(od -An -tu8 -j40 -N8 "$1") + 64 * index)) \
		-f "$root/test/support/dwarf_places.awk" -f "$root/test/support/perf_probe.awk" symbols "$2" >claims
	while IFS=$'\t' read -r verdict detail left right otherwise; do
		[ -z "$left" ] || are_equal "$left" "$right" || verdict=$otherwise
		printf '%s\t%s\n' "$verdict" "$detail"
	done <claims
}
