# shellcheck shell=bash
# For tests that record test/programs/growing.c, which the board has as /tmp/growing.
# shellcheck source=test/support/sampled.sh
. "$(dirname "${BASH_SOURCE[0]}")/sampled.sh"

# Whether the recording's last RSS of the process `pid`, which has stopped, is the kernel's. It leaves that row in `row`.
has_kernels_rss() {
	local kib
	kib=$(guest "until_true is_stopped $pid; cat /proc/$pid/smaps" | awk '$1 == "Rss:" { kib += $2 } END { print kib }')
	{ kestrace summary --json run.kes 2>/dev/null || [ $? = 3 ]; } |
		jq -e ".memory[] | select(.pid == $pid and .rss_bytes == $kib * 1024 and $1)" >row
}

# has_grown CONDITION FILTER: each of the program's own figures in `truth`, after the jq FILTER, is its part's growth within 5%.
has_grown() {
	has_kernels_rss "$1" || return 1
	jq -cs ". as [\$before, \$after, \$truth] | \$truth | $2 | with_entries(.value = [.value, \$after[.key] - \$before[.key]])" \
		before row truth >grown
	cmp -s grown shown || tee shown <grown
	jq -e 'length >= 4 and all((.[1] - .[0] | fabs) <= .[0] / 20)' grown >/dev/null
}

# grows CONDITION FILTER: lets the process `pid` grow, and waits for that. Its rows meet the jq CONDITION.
grows() {
	eventually has_kernels_rss "$1"
	mv row before
	guest "kill -CONT $pid; has_thread() { [ \$(ls /proc/$pid/task | wc -l) = 2 ]; }; until_true has_thread"
	eventually has_grown "$@"
	holds row '.[0] | .rss_bytes == ([to_entries[] | select(.key != "rss_bytes" and (.key | endswith("_bytes"))).value] | add)'
}

# Records the program as a command, with every call, and checks each part.
parts_grow_with_hook() {
	guest 'rm -f /tmp/mapped'
	start_recording run "${board[@]}" --no-symbols --heap=1 -- /tmp/growing /tmp/mapped
	eventually grep -q shared_bytes run.out
	head -n 1 run.out >truth
	pid=$(guest 'pidof growing')
	grows '.slack_bytes != null' .
}
