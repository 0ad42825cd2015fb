#!/usr/bin/env bash
# For seeded specs in Debian's real arm64 kernel, our sites and variables are perf probe's, or differ for a known reason.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/symbolizer.sh
. "$root/test/support/symbolizer.sh"
# shellcheck source=test/support/perf_probe.sh
. "$root/test/support/perf_probe.sh"

vmlinux=$("$root/build_scripts/guest/debug_files.sh" arm64)/vmlinux
random_specs "$vmlinux" 330 >specs

resolved=0
while IFS=$'\t' read -r spec function && [ $resolved -lt 200 ]; do
	# With -D and -k it only reads the file.
	perf --buildid-dir "$PWD/ids" probe -k "$vmlinux" -D "$spec" >theirs 2>/dev/null </dev/null || continue
	[ -s theirs ] || continue
	resolved=$((resolved + 1))
	probe_case "$vmlinux" "$spec" "$function" theirs
done <specs >cases
same $resolved 200
judge_probes "$vmlinux" cases >verdicts
cut -f1 verdicts | sort | uniq -c
lacks verdicts WRONG

claim "the judge notices another register, another constant, a variable that is left out, and a site that has moved"
awk '/^spec/ && ++count > 30 { exit } { print }' cases >few
while IFS='|' read -r change complaint; do
	sed -E "$change" few >changed
	judge_probes "$vmlinux" changed >verdicts
	has verdicts "WRONG: $complaint"
done <<'END'
/arguments:/s/%x0/%x1/|ours is not the DWARF's value
/formula:/s/ [0-9]+ / 12345 /|ours is not the DWARF's value
/^ {8}name: /s/"$/_"/|perf's is missing
/offset:/s/0$/4/|our site
END
