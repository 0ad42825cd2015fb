#!/usr/bin/env bash
# `diff`, its gate, and the budgets of `summary`, on made-up runs.
# shellcheck disable=SC2016 # jq, awk and Markdown have their own "$" and "`"
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# changes FILTER: the FILTER holds for the array of the last comparison's significant changes.
changes() {
	holds out ".[0].changes | map(select(.significant)) | $1"
}

# runs FOLDER DECODE LAST_STACK: five runs of folded stacks, in which `decode` has about so many samples.
runs() {
	mkdir "$1"
	for run in 1 2 3 4 5; do
		printf 'app;main;decode %d\napp;main;draw %d\napp;main;%s\n' $(($2 + 20 * run)) $((30000 - 30 * run)) "$3" >"$1/$run.folded"
	done
}
runs old 9940 'log 10000'
runs again 9950 'log 10000'
runs slow 10940 'log 10000'
runs moved 9940 'journal 10000'

claim "equal programs have no significant change, and pass the gate"
exits 0 '' kestrace diff old again --fail-over 0% --json
changes 'length == 0'
holds out '.[0] | .old.runs == 5 and .basis == "totals" and (.changes | length == 3)'

claim "a slower function is the only change, with its means and an interval that holds the truth"
exits 0 '' kestrace diff old slow --json
changes 'length == 1 and (.[0] | [.table, .name, .old, .new, .percent] == ["hot_functions", "decode", 10000, 11000, 10])'
changes '.[0] | .low > 0 and .low < 1000 and .high > 1000 and .low_percent > 0'
mv out parallel.json
taskset -c "$(awk -F '[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" kestrace diff old slow --json >serial.json
same_files parallel.json serial.json
exits 0 '' kestrace diff old slow
same "$(sed -n 1p out)" '1 significant change from old (5 runs) to slow (5 runs), as totals'
same "$(sed -n 5p out | awk '{ print $1, $NF }')" '+10.0% decode'

claim "the gate fails for what grew by more than its limit, within its table and row"
exits 4 '1 change is over the limit' kestrace diff old slow --fail-over 5% --json
changes '.[0].over_limit'
exits 0 '' kestrace diff old slow --fail-over 11%
exits 0 '' kestrace diff slow old --fail-over 5%
exits 4 '' kestrace diff old slow --fail-over hot_functions=9.5%
exits 4 '' kestrace diff old slow --fail-over 50% --fail-over 'hot_functions.self:dec*=5%'
exits 0 '' kestrace diff old slow --fail-over hot_functions:draw=1%
exits 4 '' kestrace diff old moved --fail-over 1000% --json
changes 'map([.name, .percent, .over_limit]) | sort == [["journal", null, true], ["log", -100, false]]'

claim "a small row is judged if it is named, and growth that is not proved gets a warning"
runs rare 9940 'flush 100'
runs common 9940 'flush 300'
exits 0 '' kestrace diff rare common --fail-over 5%
exits 4 '' kestrace diff rare common --fail-over hot_functions:flush=5%
has out 'Over the limit'
exits 0 'cannot tell: hot_functions.self of flush' kestrace diff rare common --fail-over 'hot_functions:fl*=5%'
exits 1 'only the old side has that row' kestrace diff old moved --fail-over hot_functions:log=5%

claim "a gate that could never fail is refused"
exits 2 'such as 5%' kestrace diff old slow --fail-over 5
exits 2 'did you mean hot_functions?' kestrace diff old slow --fail-over hot_function=5%
exits 2 'with one of self, self_ns' kestrace diff old slow --fail-over hot_functions.module=5%
exits 1 'no row of hot_functions has that name' kestrace diff old slow --fail-over hot_functions:decdoe=5%
exits 1 'neither side has a figure of locks' kestrace diff old slow --fail-over locks=5%

claim "one run a side is judged by the noise of sampling, and says so"
exits 0 '' kestrace diff old/1.folded - <slow/1.folded
has out '1 significant change'
has out 'with one run a side, only the noise of sampling is known'

claim "the flame graph has the stacks of both sides"
exits 0 'wrote the flame graph' kestrace diff old moved -o change.svg
grep -q '<title>log: 10000 to 0, gone</title><rect [^>]*fill="#9aa0a6"' change.svg
grep -q '<title>journal: 0 to 10000, new</title><rect [^>]*fill="hsl(4,' change.svg
# Each has 10,000 of the 59,910 samples that are drawn.
same "$(grep -c 'width="16.69[0-9]*%".*<title>\(log\|journal\|decode\):' change.svg)" 3

claim "names stay text, on a terminal, in Markdown and in the picture"
runs hostile 9940 $'<script>a|b`c @all\033[2J 10000'
exits 0 '' kestrace diff old hostile -o change.svg
has out '<script>a|b`c @all\x1b[2J'
has change.svg '&#60;script&#62;a|b'
exits 4 '' kestrace diff old hostile --markdown --fail-over 5%
has out '### 2 significant changes, 1 over the limit'
has out '| `` <script>a\|b`c @all\x1b[2J `` |'

claim "folded stacks export as themselves, however they were saved"
printf 'a;b c 5\nlone 2\na 1\na;b c 4\n' >plain.folded
printf '\xef\xbb\xbf# from a query\r\n\r\na;b c\t5\r\n lone 2.0 \r\na 1\r\na;b c 4' >windows.folded
iconv -f UTF-8 -t UTF-16 plain.folded | gzip >packed.folded.gz
for file in plain.folded windows.folded packed.folded.gz; do
	same "$(kestrace export $file -o - --format folded)" $'a 1\na;b c 9\nlone 2'
done
exits 0 '12 CPU samples' kestrace export plain.folded -o plain.svg
has plain.svg '<title>b c: 9 samples, 75.00%'
exits 0 '12 ns of blocked time' kestrace export plain.folded -o plain.pb.gz --weight off-cpu
exits 1 'a list of folded stacks' kestrace export plain.folded -o plain.pftrace
exits 1 'no times, CPUs or tasks' kestrace export plain.folded -o plain.svg --comm a

claim "a bad run or a wrong command line is named"
printf 'a;b 5\na;c -1\n' >again/6.folded
exits 1 'again/6.folded: line 2 is no folded stack' kestrace diff old again
printf 'a %s\n' 9223372036854775807 1 >huge.folded
exits 1 'scale them down' kestrace diff old huge.folded
mkdir none
exits 1 'no capture' kestrace diff old none
exits 2 'name the old side and the new one' kestrace diff old
exits 2 'name their folder' kestrace diff old/*
exits 2 FILE.svg kestrace diff old slow -o change.png

# trace FRAMES MICROSECONDS PID: ftrace's text of a task that marks a frame of that length every 10 ms.
trace() {
	awk -v frames="$1" -v us="$2" -v pid="$3" 'function mark(time, text) {
		printf " app-%d [000] ..... %.6f: tracing_mark_write: %s\n", pid, 100 + time / 1e6, text
	}
	BEGIN {
		print "# tracer: nop"
		for (i = 0; i < frames; i++) {
			mark(i * 1e4, "B|" pid "|frame")
			mark(i * 1e4 + us, "E|" pid)
		}
		mark(frames * 1e4, "end")
	}'
}
trace 100 2000 7 >short.txt
trace 400 2000 8 >long.txt
trace 100 3000 9 >late.txt

claim "an interval of something that cannot be negative ends at -100%"
echo 'main;rare 4' >four.folded
echo 'main;rare 1' >one.folded
exits 0 '' kestrace diff four.folded one.folded --json
holds out '.[0].changes | map([.low, .low_percent, .high > 0]) == [[-4, -100, true]]'

claim "timed recordings are compared as rates"
exits 0 '' kestrace diff short.txt long.txt --json --fail-over 1%
holds out '.[0] | .basis == "rates" and (.changes[] | select(.table == "slices" and .column == "total_ns") |
	[.name, .old, .new, .per_second] == ["frame", 2e8, 2e8, true])'
exits 4 '' kestrace diff long.txt late.txt --json --fail-over slices:frame=40%
changes 'map([.table, .name, .column, .percent]) == [["slices", "frame", "total_ns", 50]]'

claim "it warns of runs that were not recorded alike, and compares no table that one lacks"
arm64=$root/test/data/v2-arm64.kes armhf=$root/test/data/v1-armhf.kes
exits 0 'were not recorded alike: the first has' kestrace diff "$armhf" "$arm64"
exits 1 'no time or bytes in common' kestrace diff "$armhf" old --fail-over 5%
has err 'not compared, since one side may not have recorded them'
scheduled=$root/test/data/two-cpus.dat.xz
exits 0 '' kestrace diff "$scheduled" "$scheduled" --json
lacks err alike
holds out '.[0].changes | length > 20 and all(.old == .new and (.significant | not))'
exits 1 'no stacks of that weight' kestrace diff "$armhf" "$armhf" -o none.svg --weight live
[ ! -e none.svg ] || fail "a picture of nothing was left"

claim "a run that is cut short gives status 3, whatever the gate says"
head -c -7 "$armhf" >cut.kes
exits 3 'incomplete: cut.kes' kestrace diff "$armhf" cut.kes --fail-over 5%

claim "a budget fails only beyond its value, and leaves the summary as it is"
exits 4 'FAILED slices.longest_ns:frame>2.9ms: frame has 3.00 ms' kestrace summary late.txt --fail-if 'slices.longest_ns:frame>2.9ms'
exits 0 passed kestrace summary late.txt --fail-if 'slices.longest_ns:fr* > 3ms' --fail-if 'slices.count<100'
exits 4 '' kestrace summary late.txt --fail-if 'slices.count<101' --json
holds out '.[0].slices[0].count == 100'
exits 4 '' kestrace summary late.txt --fail-if 'slices.percent>29%' --fail-if 'slices.total_ns>1s' --markdown
has out '### 1 of 2 budgets failed'
has out '| FAILED | `slices.percent>29%` | frame has 30.0% |'
kestrace summary "$scheduled" --top 2 >plain.txt 2>/dev/null
read -r comm ns < <(kestrace summary "$scheduled" --json | jq -r '.tasks | group_by(.comm) | map(max_by(.cpu_ns)) | min_by(.cpu_ns) | "\(.comm) \(.cpu_ns)"')
exits 0 '' kestrace summary "$scheduled" --top 2 --fail-if "tasks.cpu_ns:$comm>${ns}ns"
same_files out plain.txt
exits 4 '' kestrace summary "$scheduled" --top 2 --fail-if "tasks.cpu_ns:$comm>$((ns - 1))ns"

claim "a budget that could never fail is refused"
exits 2 'a time with its unit' kestrace summary late.txt --fail-if 'slices.longest_ns>5'
exits 2 'write slices.COLUMN, with one of count, total_ns' kestrace summary late.txt --fail-if 'slices>5ms'
exits 2 'in quotes' kestrace summary late.txt --fail-if slices.count
exits 1 'no row of slices has that name' kestrace summary late.txt --fail-if 'slices.count:farme>5'
exits 1 'does not tell samples' kestrace summary "$scheduled" --fail-if 'tasks.samples>5'
exits 1 'no task of that name' kestrace summary "$scheduled" --fail-if 'late:nobody>1ms'

claim "a table without rows passes only if it was recorded, and never reaches a floor"
exits 1 'heap has no rows to judge; record' kestrace summary late.txt --fail-if 'heap.live_bytes>4MiB'
trace 0 0 7 >idle.txt
exits 1 'slices has no rows to judge' kestrace summary idle.txt --fail-if 'slices.count<590'
make_samples --faults-beside-heap </dev/null >no-heap.kes
exits 0 'there were none' kestrace summary no-heap.kes --fail-if 'heap.live_bytes>0'
exits 1 'none reaches that value' kestrace summary no-heap.kes --fail-if 'heap.live_bytes<1KiB'
exits 1 'locks has no rows to judge' kestrace summary no-heap.kes --fail-if 'locks.count>0'
exits 1 'is known to have run' kestrace summary no-heap.kes --fail-if 'heap.live_bytes>0' --comm nobody
exits 0 'judged nothing' kestrace diff no-heap.kes no-heap.kes --fail-over heap=5%
exits 1 'neither side has a figure of heap' kestrace diff no-heap.kes late.txt --fail-over heap=5%

claim "a gate is refused if --comm names no task"
exits 1 'no task that --comm names has run on the new side' kestrace diff "$scheduled" "$scheduled" --comm nobody --fail-over 5%
exits 0 '' kestrace diff "$scheduled" "$scheduled" --comm "$comm" --fail-over 5%

claim "a capture that is cut short is not said to have passed"
exits 3 '' kestrace summary cut.kes --fail-if 'other_events.count>1e9' --markdown
has out '### The capture is incomplete'
