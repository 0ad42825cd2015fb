#!/usr/bin/env bash
# Two sessions and a trace-cmd at once.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

all_seeks='map(select(.fields.args[0] == 77) | .fields.args[1]) == [range(2000)]'

claim "each gets every event, whichever starts or stops in between"
guest "cd /tmp; : >trace-cmd.log
	trace-cmd record -o /share/theirs.dat -e raw_syscalls:sys_enter -f 'id == $lseek' >trace-cmd.log 2>&1 &
	echo \$! >trace-cmd.pid
	until_true grep -q 1 /sys/kernel/tracing/events/raw_syscalls/sys_enter/enable
	until_true grep -q 1 /sys/kernel/tracing/tracing_on; sleep 1"
start_recording first "${board[@]}" --no-symbols "${seeks[@]}" --clock mono
start_recording second "${board[@]}" --no-symbols "${seeks[@]}" -e markers
kestrace record "${board[@]}" --no-symbols -e raw_syscalls -d 100ms -o third.kes
if [ "$BOARD" != arm64-16k ]; then
	fails_to_start 'function_graph needs the top-level buffer on this kernel: it has events enabled' --graph vfs_read
fi
guest "release \$(held seek 2000)"
stop_recording first
stop_recording second
guest "kill -INT \$(cat /tmp/trace-cmd.pid); until_true none_named trace-cmd; trace-cmd reset"
holds first.json "$all_seeks"
holds second.json "$all_seeks"
has second.err 'which is in use'
same "$(trace-cmd report "$share/theirs.dat" 2>/dev/null | grep -c "NR $lseek (4d, ")" 2000

claim "what cannot be shared is refused by name"
start_recording first "${board[@]}" --no-symbols --graph vfs_write --graph-depth 1 -e markers
fails_to_start 'function_graph cannot be shared, and another kestrace session has it' --graph vfs_read
exits 0 'another kestrace session has it' kestrace record "${board[@]}" --no-symbols -e markers -d 1ms -o third.kes
guest 'echo mine >trace_marker'
stop_recording first
holds first.json 'any(.fields.buf == "mine\n") and any(.event == "funcgraph_exit")'
guest 'echo vfs_write >set_graph_function'
fails_to_start 'someone has set /sys/kernel/tracing/set_graph_function' --graph vfs_read
same "$(guest 'cat set_graph_function; echo >set_graph_function')" vfs_write
