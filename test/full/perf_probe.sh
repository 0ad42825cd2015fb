#!/usr/bin/env bash
# For seeded specs in Debian's real arm64 kernel, our sites and variables are perf probe's, or differ for a known reason.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/symbolizer.sh
. "$root/test/support/symbolizer.sh"
# shellcheck source=test/support/perf_probe.sh
. "$root/test/support/perf_probe.sh"

vmlinux=$("$root/build_scripts/guest/debug_files.sh" arm64)/vmlinux
stext=0x$(llvm-nm-14 "$vmlinux" | awk '$3 == "_stext" { print $1 }')
llvm-nm-14 "$vmlinux" | grep ' [TtWw] ' | while read -r address _ name; do echo "$((0x$address - stext)) $name"; done >symbols
random_specs "$vmlinux" 330 >specs

resolved=0
while read -r spec && [ $resolved -lt 200 ]; do
	# With -D and -k it only reads the file.
	perf --buildid-dir "$PWD/ids" probe -k "$vmlinux" -D "$spec" >theirs 2>/dev/null </dev/null || continue
	[ -s theirs ] || continue
	resolved=$((resolved + 1))
	kestrace probe --vmlinux "$vmlinux" -v "$spec" >ours 2>notes || true
	kestrace probe --vmlinux "$vmlinux" --vars "${spec% *}" >>notes 2>/dev/null || true
	compare_probe "$spec" symbols theirs ours notes
done <specs >verdicts
same $resolved 200
cut -f1 verdicts | sort | uniq -c
lacks verdicts WRONG
