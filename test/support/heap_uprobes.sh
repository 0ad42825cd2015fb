# shellcheck shell=bash
# For tests of --heap=1 on the program counting.c, which runs with no hook.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/heap.sh
. "$(dirname "${BASH_SOURCE[0]}")/heap.sh"

counting=(-O2 -g -fno-builtin -fomit-frame-pointer -pthread -w "$programs/counting.c")
export counting
# The rings then hold all of a test's calls, however long an emulator keeps the agent's CPU waiting.
echo 'heap { stack_size_kb: 8 }' >short_stacks

# start_counting VARIABLES: starts /tmp/counting with those, and sets `pid`.
start_counting() {
	pid=$(guest "rm -f /tmp/go /tmp/log; mkfifo /tmp/go; $1 /tmp/counting <>/tmp/go >/tmp/log 2>&1 &
		until_true test -s /tmp/log; echo \$!")
}

# record_counting WARNING: returns once the source has said that of the process.
record_counting() {
	start_recording run "${board[@]}" --no-symbols "${debug[@]}" -c short_stacks --heap=1 --pid "$pid"
	eventually grep -q 'uprobes on its allocator' run.err
	has run.err "$1"
}

# tell LINE: has the program do that, and leaves all that it has printed in `printed`.
tell() {
	guest "before=\$(grep -c ready /tmp/log); is_ready() { [ \$(grep -c ready /tmp/log) -gt \$before ] || is_gone $pid; }
		echo $1 >/tmp/go; until_true is_ready; cat /tmp/log" >printed
}

# A probe is written into a page of code that the process has its own copy of.
has_probes() {
	guest "cat /proc/$pid/smaps" | awk '$2 ~ /^[r-][w-][x-][ps]$/ { is_code = $2 ~ /x/ } is_code && $1 == "Anonymous:" && $2 { found = 1 } END { exit !found }'
}

# Ends the program. Its figures must be the summary's, in each of its four processes.
is_exact() {
	guest "kill $pid"
	kestrace summary run.kes --json "${debug[@]}" >tables 2>warnings
	kestrace summary run.kes >screen 2>&1
	lacks screen 'were lost'
	holds printed 'map(objects) | length == 4'
	same "$(jq -c '.heap | map(select(any(.stack[]; .symbol == "use_all"))) | group_by(.pid) |
		map({ pid: .[0].pid, allocations: map(.allocations) | add, allocated_bytes: map(.allocated_bytes) | add,
		      live_bytes: map(.live_bytes) | add })' tables)" "$(jq -sc 'map(objects) | sort_by(.pid)' printed)"
}

# counts_exactly VARIABLES: the whole test of /tmp/counting.
counts_exactly() {
	start_counting "$1"
	record_counting '14,000 instructions'
	tell all
	stop_recording run
	is_exact
}
