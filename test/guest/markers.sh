#!/usr/bin/env bash
# trace_marker and trace_printk, which go to the top-level buffer.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

need_modules
claim "both reach the capture, on the clock of the other events, and are printed as they come"
start_recording run "${board[@]}" -e markers "${seeks[@]}" --print
guest "echo 'B|1|before' >trace_marker; release \$(held seek 1); printf 'two\nlines' >trace_marker
	insmod /opt/kes_alpha.ko; echo 1 >/sys/module/kes_alpha/parameters/poke"
eventually grep -q 'B|1|before' run.out
stop_recording run
jq -r 'select(.system == "ftrace" or .fields.args[0] == 77) | if .fields.args then "seek" else .text end' run.json |
	sed 's/^print_messages[^:]*:/alpha_poked:/' >got
long=$(fact_of "$arch" word)
cat >expected <<END
tracing_mark_write: B|1|before
seek
tracing_mark_write: two
lines
alpha_poked: constant "text"
alpha_poked: numbers -7 7 0x0 00042|1   | +2 x -3 65535 5 1099511627776 $long 10
alpha_poked: strings one|   two|th|   9 1122334455667788
alpha_poked: pointers alpha_poked [kes_alpha] 192.0.2.1 2001:db8::c000:201 20:01:0d:b8:00:00 1
END
same_files got expected
same "$(wc -l <run.out)" "$(wc -l <run.json)"

claim "the kernel prints the same of trace_printk"
guest 'echo 1 >/sys/module/kes_alpha/parameters/poke; cat trace; echo >trace' | events_of_text | cut -d' ' -f5- >kernel
kestrace report run.kes -e markers | events_of_text | cut -d' ' -f5- | tail -n 4 >ours
same_files ours kernel

claim "when another tracer has the top level, the warning names the instance's own marker file"
guest 'echo 1 >events/sched/sched_process_exec/enable; echo theirs >trace_marker'
start_recording run "${board[@]}" --no-symbols -e markers
eventually grep -q 'which is in use: it has events enabled' run.err
guest "echo ours >$(grep -o '/sys/[^ ]*/instances/[^ ]*/trace_marker' run.err)"
stop_recording run
guest 'echo 0 >events/enable; cat trace; echo >trace' >top-level
holds run.json 'map(.fields.buf) == ["ours\n"]'
has top-level 'tracing_mark_write: theirs'
