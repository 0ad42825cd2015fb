#!/usr/bin/env bash
# ftrace's text is read as a capture, in each of its layouts and wrappings.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/summaries.sh
. "$root/test/support/summaries.sh"
cp "$root"/test/data/text/* .

# summarise FILE: leaves the summary in `out`, which has no warning.
summarise() {
	exits 0 '' kestrace summary --json "$1"
	holds out '.[0].warnings == []'
}

# switch CPU TIME PREV NEXT: a line for the tasks of those pids. The first goes to sleep, unless it is the idle one.
switch() {
	local state=S
	[ "$3" != 0 ] || state=R
	printf '%16s-%-7d [%03d] d..2. %s: sched_switch: prev_comm=t%d prev_pid=%d prev_prio=120 prev_state=%s ==> next_comm=t%d next_pid=%d next_prio=120\n' \
		"t$3" "$3" "$1" "$2" "$3" "$3" $state "$4" "$4"
}

for capture in "$root"/test/data/v*.kes; do
	text=${capture%.kes}.trace.txt.xz
	claim "${text##*/} is printed as it is, and has its capture's fields and tables"
	xz -dc "$text" | events_of_text >kernel
	exits 0 '' kestrace report "$text"
	events_of_text <out >ours
	same_files ours kernel
	fields='select(.event | test("^(sched_switch|sched_wak|irq_handler|softirq_e)")) | [.cpu, .pid, .system, .fields]'
	kestrace report --json "$text" | jq -cS "$fields" | sort >ours
	kestrace report --json "$capture" | jq -cS "$fields" | sort >theirs
	same_files ours theirs
	# The captures know that their sessions had filters, which hide who ran. A text does not say so.
	tables='{ events, cpus: [0], duration_ns: 1, interrupts, other_events: (.other_events | map(select(.name != "sched_switch"))) } |
		del(.interrupts[].percent)'
	kestrace summary --json "$text" 2>/dev/null | jq "$tables" >text.json
	kestrace summary --json "$capture" 2>/dev/null | jq "$tables" >binary.json
	empty "$(differences_from_binary text.json binary.json)"
done

claim "trace-cmd's text of a trace.dat, in microseconds and in nanoseconds, has that file's summary"
xz -dc "$root/test/data/two-cpus.dat.xz" >two.dat
kestrace summary --json two.dat >binary.json 2>/dev/null
for flags in -l -lt; do
	trace-cmd report $flags two.dat >two.txt 2>/dev/null
	summarise two.txt
	empty "$(differences_from_binary out binary.json)"
done
claim "the comparison sees a switch that is 3 ms late"
awk '/sched_switch/ && ++seen == 500 { $3 = sprintf("%.9f:", $3 + 0.003) } 1' two.txt >late.txt
kestrace summary --json late.txt >text.json 2>/dev/null
differences_from_binary text.json binary.json >differences
has differences cpu_ns
claim "and the kernel's allocations, unless one side is a binary file"
jq '.kernel_allocations = [{ site: "f", blocks: 1 }] | .notes += ["1 was never freed"]' binary.json >leaky.json
summary_differences leaky.json binary.json >differences
has differences kernel_allocations
has differences 'never freed'
empty "$(differences_from_binary leaky.json binary.json)"

claim "a bare trace and a bare dump"
summarise pump.txt
holds out '.[0].tasks | map([.comm, .cpu_ns]) == [["pump", 4e6]]'
summarise valve.txt
holds out '.[0].tasks | map([.comm, .cpu_ns, .priority]) == [["valve", 2e6, "FIFO 50"]]'

claim "an old Android kernel's text, with names that imitate the columns"
summarise android.txt
cp out android.json
holds out '.[0] | (.tasks | map([.comm, .pid, .tgid, .cpu_ns])) ==
	[["UI thread-1 [x]", 71, 70, 4e6], ["a-1 [000] 1.0: ", 80, 80, 3e6], ["kworker/0:1", 9, null, 2e6]] and
	(.wakeups | map([.pid, .worst_ns])) == [[71, 1e6]] and (.interrupts | map([.name, .total_ns])) == [["touch screen", 3e5]] and
	(.slices | map([.name, .total_ns])) == [["draw: frame 1", 3e6], ["mmc_work", 1e6]] and .counters[0].last == 3 and
	(.block_requests | map([.device, .operation, .bytes, .total_ns])) == [["179:0", "write", 4096, 1e6]] and .probes[0].name == "my_probe" and
	(.other_events | map("\(.group)/\(.name)") | sort) ==
		["block/block_rq_complete", "block/block_rq_issue", "power/cpu_frequency", "syscalls/sys_enter_read", "syscalls/sys_exit_read", "unknown/vendor_thing"]'
kestrace report --json android.txt >events.json
holds events.json 'map(.fields.prev_state // empty) == [0, 2, 128, 16] and .[17].text == "any text, even  this"'
same "$(kestrace report android.txt -e sched --pid 9 | wc -l)" 2
exits 0 '' kestrace summary android.txt --task 'UI*'
has out '5.00 ms  5.00 ms  100.005100  D'

claim "every wrapping of it gives the same summary"
# zlib FILE: gzip's data, between zlib's header and its checksum, Adler-32.
zlib() {
	printf '\x78\x9c'
	gzip -n <"$1" | tail -c +11 | head -c -8
	od -An -v -tu1 -w1 "$1" | awk '{ a = (a + $1) % 65521; b = (b + a + 1) % 65521 }
		END { a = (a + 1) % 65521; printf "%c%c%c%c", b / 256, b % 256, a / 256, a % 256 }'
}
mkdir wrapped
{ printf 'capturing trace... done\nTRACE:\n'; cat android.txt; } >wrapped/atrace
{ printf 'TRACE:\n'; zlib android.txt; } >wrapped/atrace-z
zlib android.txt >wrapped/hitrace-z
{ echo '2025/06/04 10:14:52 start capture, please wait 10s ...'; cat wrapped/hitrace-z; echo '2025/06/04 10:15:02 TraceFinish done.'; } >wrapped/hitrace-z-logs
{ echo '2025/06/04 10:14:52 start capture'; cat android.txt; echo '2025/06/04 10:15:02 TraceFinish done.'; } >wrapped/hitrace
sed 's/$/\r\r/' wrapped/atrace-z >wrapped/adb
{
	printf '%s\n' '<!DOCTYPE html>' '<script>' "$(switch 0 1.000000 1 2)" '</script>' '  <script class="trace-data" type="application/text">' \
		'PROCESS DUMP' '  </script>' '  <script class="trace-data" type="application/text">'
	head -c -1 android.txt
	printf '%s\n' '  </script>' '  <script class="trace-data" type="application/text">' '{"traceEvents": []}  </script>' '</html>'
} >wrapped/page.html
{
	printf '%s\n' '<!DOCTYPE HTML>' '  <script>' "  var linuxPerfData = \"\\"
	sed 's/$/\\n\\/' android.txt
	printf '%s\n' '           dummy-0000  [000] 0.0: 0: trace_event_clock_sync: parent_ts=0.0\n";' '  </script>'
} >wrapped/old.html
{ echo '$ cat trace'; cat android.txt; } | sed 's/$/\r/' | iconv -t UTF-16 >wrapped/powershell
sed 's/^/> > /' android.txt >wrapped/mail
sed 's/\] \(d.h2\) /]\xc2\xa0\1 /; s/$/ /; s/<idle>/\&lt;idle\&gt;/' android.txt >wrapped/web
gzip <wrapped/atrace-z >wrapped/gzip
for file in wrapped/*; do
	summarise "$file"
	same "$(jq -c 'del(.recorder)' out)" "$(jq -c 'del(.recorder)' android.json)"
done
same "$(kestrace info --json - <wrapped/adb | jq -c '[.format, .events]')" '["text",19]'
claim "an old adb's line ends are taken out of compressed data that has many"
xz -dc "$root/test/data/v2-arm64.trace.txt.xz" >large.txt
{ echo TRACE:; zlib large.txt; } >large.z
[ "$(wc -l <large.z)" -gt 20 ] || fail "the data has too few line ends"
sed 's/$/\r/' large.z >converted.z
same "$(kestrace info --json converted.z | jq -c '[.events, .complete]')" '[4920,true]'

claim "a dump is found behind any of a log's prefixes, among other lines"
for prefix in '' '<0>[   20.000003][ T1634] ' '[Thu Jan  1 00:00:20 1970] ' 'Jan  1 00:00:20 board kernel: [   20.000003] ' \
	'0,871,20000003,-;' '[2026-01-01 10:00:00.123] [   20.000003] ' $'\e[32m[   20.000003] \e[0m'; do
	{
		echo 'Internal error: Oops: 96000004 [#1] SMP'
		cut -c 16- valve.txt | sed 's/   valve-61/valve_wo-61/; s/=valve /=valve_worker /'
		echo 'Kernel panic - not syncing'
	} | prefix=$prefix awk '{ print ENVIRON["prefix"] $0 }' >log.txt
	summarise log.txt
	holds out '.[0].tasks | map([.comm, .cpu_ns]) == [["valve_worker", 2e6]]'
done
claim "a later dump goes on after a gap, unless it is another boot's"
{ cat valve.txt; sed 's/ 1900/ 1901/' valve.txt; } >log.txt
summarise log.txt
holds out '.[0] | .tasks[0].cpu_ns == 4e6 and .unknown.cpu_ns == 8e6'
cat valve.txt valve.txt >log.txt
exits 0 'another trace starts at line 6' kestrace summary --json log.txt
holds out '.[0].events == 2'

claim "a damaged line of a dump is counted wherever it stands, and does not choose the clock"
for line in 3 6; do
	{ head -n 4 valve.txt; sed '1,2d; s/ 1900/ 1901/' valve.txt; } | sed "${line}s/us / /" >log.txt
	exits 0 "skipped 1 line among the events that could not be read; the first is line $line" kestrace info --json log.txt
	holds out '.[0].events == 3'
done
{ echo 'foo-1 [0] 12: bar'; cat valve.txt; } >log.txt
summarise log.txt
holds out '.[0].tasks[0].cpu_ns == 2e6'
claim "a dump that a reset has cut off says so"
{ head -n 4 valve.txt; echo 'U-Boot 2024.01'; } >log.txt
exits 0 'the dump that starts at line 2 has no closing line' kestrace info log.txt
sed 's/ 1900/ 1901/' valve.txt >>log.txt
exits 0 'the dump that starts at line 2 has no closing line' kestrace info log.txt
lacks err skipped

claim "function_graph without times has true durations, and says what it lacks"
exits 0 'all other times are made up' kestrace summary --json graph.txt
has err 'pid 9000000 plus their CPU'
holds out '.[0] | .tasks == [] and (.functions | map([.function, .module, .self_ns, .total_ns])) ==
	[["schedule", "kernel", 3e6, 3e6], ["fat_write", "vfat", 2e4, 2e4], ["vfs_read", "kernel", 7500, 3010000],
	["vfs_write", "kernel", 5000, 25000], ["rw_verify_area", "kernel", 2500, 2500], ["gic_handle_irq", "kernel", 1000, 1000]]'
exits 0 '' kestrace export graph.txt -o graph.folded
has graph.folded 'reader;vfs_read'
has graph.folded 'other;gic_handle_irq'
exits 0 '' kestrace report graph.txt
has out '|  vfs_write(file=0xffff0000, count=0x10) {'
has out '20.000 us |    fat_write [vfat](); /* = 0x10 */'
has out '3010.000 us |  } /* vfs_read */'
exits 1 'no timestamps' kestrace export graph.txt -o graph.pftrace
exits 1 'no timestamps' kestrace export graph.txt -o graph.dat
exits 1 'no timestamps' kestrace report graph.txt --from 1

claim "functions and stacks have names, and no made-up address is shown"
kestrace report --json stacks.txt >events.json 2>/dev/null
holds events.json 'map(select(.event == "function") | .fields | [.ip, .parent_ip]) == [["vfs_read", "ksys_read"], ["schedule", "pipe_read"]] and
	map(.stack // empty | map([.symbol, .address, .offset])) == [[["__schedule", null, null], ["pipe_read", null, null], ["vfs_read", null, null]]] and
	map(.lost // empty) == [7]'
exits 0 '7 events were lost' kestrace report stacks.txt
has out ' => pipe_read+0x1c/0x400'
has out ' =>  <0000ffff8a2b1c40>'
has out '12.000000: #34    context    irq timer_latency       932 ns'
exits 0 '' kestrace export stacks.txt --off-cpu -o sleeps.folded
has sleeps.folded 'pump;vfs_read'
exits 1 'not their addresses' kestrace report stacks.txt --vmlinux "$PREFIX/bin/kestrace"
exits 1 'no addresses' kestrace symbolize stacks.txt -o copy.kes

claim "each export is written, and trace-cmd reads the trace.dat"
for ending in svg pb.gz pftrace dat; do
	exits 0 '' kestrace export stacks.txt -o out.$ending
done
same "$(kestrace report --json out.dat 2>/dev/null | jq -c .fields)" "$(jq -c .fields events.json)"
kestrace export android.txt -o android.dat 2>/dev/null
trace-cmd report android.dat >theirs 2>/dev/null
has theirs 'UI thread-1 [x]:71 [110] D ==> kworker/0:1:9 [120]'
has theirs 'any text, even  this'
summarise android.dat
empty "$(summary_differences out android.json)"
# shellcheck source=test/support/perfetto.sh
. "$root/test/support/perfetto.sh"
if has_engine; then
	kestrace export android.txt -o android.pftrace 2>/dev/null
	loads android.pftrace
	agrees_on_cpu_time android.txt android.pftrace
else
	echo "SKIPPED: Perfetto's reading of it: TRACE_PROCESSOR is not set"
fi

claim "lines of one microsecond keep their order"
{ switch 1 1.000000 5 0; switch 0 1.000000 0 5; } >tie.txt
same "$(kestrace report --json tie.txt | jq -sc 'map(.cpu)')" '[1,0]'

claim "what was lost or overwritten is not known, and no sleep is timed across it"
{ switch 0 1.000000 5 0; switch 1 1.000000 6 0; echo 'CPU:1 [LOST 40 EVENTS]'; switch 1 1.010000 0 6; switch 0 1.010000 0 5; } >lost.txt
summarise lost.txt
holds out '.[0] | .lost.events == 40 and .lost.exact and .lost.durations_left_out == 2 and (.cpus | map(.unknown_ns)) == [0, 1e7]'
{ echo '# entries-in-buffer/entries-written: 3/103   #P:2'; switch 0 1.000000 5 0; switch 1 1.010000 0 6; switch 0 1.020000 0 5; } >overwritten.txt
kestrace export overwritten.txt -o overwritten.dat 2>/dev/null
for file in overwritten.{txt,dat}; do
	summarise "$file"
	holds out '.[0] | .lost.events == 100 and .lost.exact and .lost.durations_left_out == 1 and (.cpus | map(.unknown_ns)) == [0, 1e7]'
done
sed '1d; 2a##### CPU 1 buffer started ####' overwritten.txt >started.txt
summarise started.txt
holds out '.[0].lost | .gaps == 1 and .exact == false and .durations_left_out == 1'

claim "nor is the time after a buffer has filled"
{
	echo '# tracer: nop'
	switch 0 1.000000 0 5
	seq -f '              t5-5       [000] ..... %.6f: tick: ' 1.00002 0.00002 1.2
	switch 1 2.200000 0 6
} >full.txt
exits 0 'the events of CPU 0 stop 1.000 s before the end' kestrace summary --json full.txt
holds out '.[0] | .tasks[0].cpu_ns == 2e8 and .cpus[0].unknown_ns == 1e9'

claim "lines that cannot be read are counted, and a damaged switch lends its time to nobody"
{ echo Hello,; switch 0 1.000000 5 0; echo noise; switch 0 1.001000 0 6 | cut -c 30-; switch 0 1.009000 6 0 | cut -c -90; switch 0 1.010000 0 5; } >damaged.txt
exits 0 'skipped 2 lines among the events that could not be read; the first is line 3' kestrace summary --json damaged.txt
has err 'skipped 1 line of other text before or after the events; the first is line 1'
has err 'the fields of 1 event could not be read, so nothing is timed by them; the first is the sched_switch of line 5'
holds out '.[0].unknown.cpu_ns == 1e7'
echo 'sh-127 [000] ..s.. 9.828219: softirq_entry: vec=0x9 (9)' >fields.txt
exits 0 'the fields of 1 event could not be read' kestrace info fields.txt

claim "a file that is cut short is read as far as it goes"
head -c -60 android.txt >cut.txt
exits 3 'cut short, in line 23' kestrace report cut.txt
head -n 20 android.txt >cut.txt
exits 0 'its heading counts 19 events, and it has 16' kestrace report cut.txt
head -c -2 pump.txt >cut.txt
exits 0 'its last line has no line end' kestrace report cut.txt
head -c -300 large.z >cut.z
exits 3 'its zlib data is cut short' kestrace report cut.z
has out sched_switch
xz -dc "$root/test/data/v1-armhf.trace.txt.xz" | gzip | head -c -500 >cut.gz
exits 3 'its gzip data is cut short' kestrace report cut.gz

claim "a clock that counts ticks is printed, and times nothing"
{ switch 0 1200 0 5; switch 0 1207 5 0; } >ticks.txt
kestrace export ticks.txt -o ticks.dat 2>/dev/null
for file in ticks.{txt,dat}; do
	same "$(kestrace report --json "$file" --from 1201 | jq .ts)" 1207
	exits 1 'counts ticks' kestrace summary "$file"
done

claim "without flags, the waker may be wrong"
sed -E 's/\] [d.][N.][h.][0-9] /] /' android.txt >plain.txt
exits 0 'no flags' kestrace summary --json plain.txt
holds out '.[0].tasks[0].cpu_ns == 4e6'

claim "a text without events says why"
head -n 4 android.txt >empty.txt
exits 1 'with no events' kestrace info empty.txt
echo '109 0 4932577000 type: 22' >>empty.txt
exits 1 'the first is line 5. Print it again without the options raw' kestrace info empty.txt
printf '%s\n' '[    1.000000] Dumping ftrace buffer:' '[    1.000000]    (ftrace buffer empty)' >empty.txt
exits 1 "dump of ftrace's buffer has no events" kestrace info empty.txt

claim "a CPU's events go on over many pages, and back in time"
seq -f '              t5-5       [001] ..... %.0f.000000: tick: of a length that fills many pages' 1 30000 >long.txt
sed -n 1,1000p long.txt | tac | cat long.txt - >both.txt
kestrace report both.txt 2>/dev/null | tr -s ' ' >ours
tr -s ' ' <both.txt >theirs
same_files ours theirs
