#!/usr/bin/env bash
# Configs in each syntax, and the flags that stand for them.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

show() { kestrace record --print-config "$@"; }
encoded() { protoc -I "$root/proto" --encode kestrace.SessionConfig config.proto; }
cat >config.txt <<'END'
duration_ms: 1500
clock: "mono"
kallsyms {}
ftrace {
	events: "sched/sched_switch" events: "irq/*" buffer_size_kb: 4096 pids: [1, 2]
	event { name: "kmalloc" filter: "bytes_req > 100" stack: true }
	function_graph { functions: "vfs_read" depth: 3 }
}
END
encoded <config.txt >config.bin
means_the_same() {
	show "$@" | encoded >got
	same_files got config.bin
}

claim "text, binary, JSON and flags mean the same, whatever the file is called"
means_the_same -c config.txt
means_the_same -c - <config.bin
cat >config.pb <<'END'
{"durationMs": "1500", "clock": "mono", "ftrace": {"events": ["sched/sched_switch", "irq/*"], "buffer_size_kb": 4096,
 "pids": [1, 2], "event": [{"name": "kmalloc", "filter": "bytes_req > 100", "stack": true}],
 "functionGraph": {"functions": ["vfs_read"], "depth": 3}}}
END
means_the_same -c config.pb
means_the_same -d 1.5s --clock=mono -e 'sched/sched_switch,irq/*' --buffer-size 4M --pid '1 2' \
	-e kmalloc -f 'bytes_req > 100' --stack --graph vfs_read --graph-depth 3

claim "so does a file as people save it"
for file in config.txt config.pb; do
	{ printf '\xef\xbb\xbfroot@board:~# cat config\r\n\r\n' && sed 's/$/\r/' $file && printf 'root@board:~# '; } >saved
	means_the_same -c saved
	for order in LE BE; do
		{ printf '\xef\xbb\xbf' && cat $file; } | iconv -f UTF-8 -t UTF-16$order >saved
		means_the_same -c saved
	done
done
{ printf '# caf\xe9 \001\n' && cat config.txt; } >saved
means_the_same -c saved
printf '# \xf0\x9f\x90\xa6\n' | iconv -f UTF-8 -t UTF-16 >emoji
exits 1 'beyond U+FFFF or a damaged one at byte 6; save it as UTF-8' show -c emoji

claim "a binary config is known as one, whichever printable bytes it starts with"
for start in 'lease_ms: 35' 'clock: "mono"' 'ring_size_kb: 100' 'command { argv: "thirty-three bytes make a 35, a #" }'; do
	show -c - <<<"$start" >from-text
	encoded <<<"$start" | show -c - >from-binary
	same_files from-binary from-text
done

claim "the static daemon reads UTF-16 too"
if [ -e "$PREFIX/bin/kestraced-static" ]; then
	printf 'clock: "caf\xc3\xa9"' | iconv -f UTF-8 -t UTF-16 >wide
	exits 1 'clock "café" is not one' kestraced-static --state-dir state -c wide -o out.kes
else
	echo "SKIPPED: this build has no kestraced-static"
fi

claim "flags add to a file, and replace its single values"
show -c config.txt -d 2m -e timer --no-symbols >shown
has shown 'duration_ms: 120000'
has shown 'clock: "mono"'
has shown 'buffer_size_kb: 4096'
same "$(grep -c 'events:' shown)" 3
lacks shown kallsyms

claim "with no source named: scheduling, interrupts and symbols"
show --pid 5 >shown
has shown sched/sched_switch
has shown '"irq"'
has shown kallsyms
show -c - <<<'kallsyms {}' >shown
lacks shown ftrace

claim "a mistake is named with its file and place"
printf 'ftrace {\n  bufer_size_kb: 1\n}\n' >typo.txt
exits 1 'typo.txt: line 2, column 3: FtraceConfig has no field "bufer_size_kb" (did you mean buffer_size_kb?)' show -c typo.txt
exits 1 'not a text config, nor a binary one' show -c "$root/test/data/v1-armhf.kes"
exits 1 'it is empty' show -c /dev/null
exits 1 'larger than the limit' show -c /dev/zero
exits 1 'convert JSON on the host' kestraced --state-dir state -c config.pb -o out.kes

claim "the encoding ZSTD is refused with its cure, however it is written"
for zstd in 'ftrace { encoding: ZSTD }' '{"ftrace": {"encoding": 1}}' 'plugin { name: "ftrace" options { key: "encoding" value: "ZSTD" } }'; do
	exits 1 'leave encoding out' show -c - <<<"$zstd"
done

claim "hiprofiler's is translated, with a warning for each thing that means nothing here"
exits 0 '' show -c "$root/test/data/hiprofiler.txt"
has out 'events: "workqueue"'
has out 'duration_ms: 500'
for name in request_id result_file sample_interval flush_threshold_kb trace_period_ms; do
	has err "hiprofiler's $name has no meaning here"
done
has err '(ability) are taken as markers'

# translated TEXT: `out` has the config that TEXT stands for, on one line.
translated() {
	exits 0 '' show -c - --no-symbols <<<"$1"
	tr -s ' \n' ' ' <out >line
	mv line out
}
# hiprofiler COMMAND FIELDS [SESSION_FIELDS]
hiprofiler() {
	translated "$1
request_id: 1
session_config { ${3-} }
plugin_configs { plugin_name: \"ftrace-plugin\" config_data { $2 } }
${1:+CONFIG}"
}
sched='hitrace_categories: "sched"'

claim "hiprofiler_cmd's -t wins over the config's duration, and the command's default is 10 s"
for command in $'$ hiprofiler_cmd \\\n  -c - \\\n  -o /data/x.htrace \\\n  -t 30 \\\n -s -k --nonblock \\\n<<CONFIG' \
	'$ hiprofiler_cmd -c - -t 30 -s -k <<CONFIG' "# hiprofiler_cmd -c - --time=30 << 'CONFIG'" \
	'hdc -t 1234 shell hiprofiler_cmd -c - -t30<<CONFIG'; do
	hiprofiler "$command" "$sched" 'sample_duration: 500'
	same "$(cat out)" 'duration_ms: 30000 ftrace { events: "sched" } '
done
hiprofiler 'hiprofiler_cmd -c - <<CONFIG' "$sched" 'sample_duration: 500'
has out 'duration_ms: 500 '
hiprofiler 'hiprofiler_cmd -c - <<CONFIG' "$sched"
has out 'duration_ms: 10000 '
hiprofiler '' "$sched"
lacks out duration_ms
exits 1 'takes a number of seconds, not "soon"' show -c - <<<$'hiprofiler_cmd -t soon <<CONFIG\nsession_config {}'
exits 1 'line 3, column 35' show -c - <<<$'hiprofiler_cmd \\\n<<CONFIG\nsession_config { sample_duration: x }\nCONFIG'

claim "its sizes and times are clamped, not refused"
hiprofiler '' "$sched buffer_size_kb: 204800 flush_interval_ms: 100000"
same "$(cat out)" 'flush_interval_ms: 60000 ftrace { events: "sched" buffer_size_kb: 65536 } '
hiprofiler '' "$sched buffer_size_kb: 4"
has out 'buffer_size_kb: 1024 '

claim "its programs' categories are markers, and the kernel's are events"
for fields in 'hitrace_categories: ["app", "graphic", "power"]' 'hitrace_apps: "com.example"'; do
	hiprofiler '' "$fields"
	same "$(cat out)" 'ftrace { events: "markers" } '
done
hiprofiler '' 'hitrace_categories: ["disk", "sync"]'
same "$(cat out)" 'ftrace { events: "disk" event { name: "dma_fence/*" if_present: true } } '

claim "a word that only resembles another tool's is a mistake in our own syntax"
exits 1 'SessionConfig has no field "session_config_typo"' show -c - <<<'session_config_typo { }'
translated $'# data_sources { session_config {\ncommand { argv: "\\" request_id: 1 <<EOF {" }'
has out request_id

claim "Perfetto's config is translated, alone or in its command"
perfetto='buffers { size_kb: 8192 }  # 1 << 13
data_sources { config { name: "linux.ftrace" ftrace_config { ftrace_events: "sched/sched_switch" } } }
duration_ms: 5000'
for text in "$perfetto" "${perfetto/  #*13$'\n'/ }" $'$ adb shell perfetto -c - --txt -o x <<EOF\n'"$perfetto"$'\nEOF\n$ ls'; do
	translated "$text"
	same "$(cat out)" 'duration_ms: 5000 spool_size_kb: 8192 ftrace { event { name: "sched/sched_switch" if_present: true } } '
	empty "$(cat err)"
done
translated 'buffers: { size_kb: 63488 fill_policy: DISCARD }
data_sources: { config { name: "linux.perf" perf_event_config { timebase { frequency: 100 } } } }
data_sources: { config { name: "linux.ftrace" ftrace_config { atrace_categories: "freq" ftrace_events: "ftrace/print"
	buffer_size_kb: 2048 drain_period_ms: 250 } } }'
same "$(cat out)" 'flush_interval_ms: 250 spool_size_kb: 63488 ftrace { events: "markers" events: "freq" buffer_size_kb: 2048 } '
has err "Perfetto's data source linux.perf has no meaning here, and is ignored; --cpu takes samples"
has err "Perfetto's fill_policy"
exits 1 'nothing in this Perfetto config can be recorded' show -c - <<<'data_sources { config { name: "track_event" } }'

claim "--heap takes bytes or a size, and stands in the place of the default events and samples"
show --heap --comm app -o x.svg >shown
same "$(grep -o '^[a-z]* {' shown | xargs)" 'kallsyms { heap {'
has shown 'comms: "app"'
for pair in 1:1 4096:4096 64K:65536 1G:1073741824; do
	show --heap="${pair%:*}" >shown
	has shown "interval_bytes: ${pair#*:}"
done
for wrong in 0 2G 1.5 -1 many; do
	exits 2 '--heap takes a size from 1 to 1G' show --heap=$wrong
done
show --heap --faults >shown
has shown 'first_touches: false'

claim "--pid and --comm together reach every source"
show --pid 5 --comm app -e sched --cpu --stats >shown
same "$(grep -c 'pids: 5' shown) $(grep -c 'comms: "app"' shown)" '3 3'
