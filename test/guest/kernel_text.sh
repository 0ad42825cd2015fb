#!/usr/bin/env bash
# With every event enabled, the report is the kernel's own text.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

# The worker is paused while the kernel prints its buffer, and then reads those same events.
copies=$(guest '[ ! -e syscall_user_buf_size ] || echo --syscall-bytes=63')
hashes=$(guest '[ -e options/hash-ptr ] && echo 0 || echo 1')
# With that option off, this kernel prints every string as empty.
[ "$arch" != s390x ] || hashes=1
start_recording run "${board[@]}" -e all --buffer-size 24M --print ${copies:+"$copies"}
eventually test -s run.out
guest "worker=\$(ftrace_worker); cd instances/kestrace-*; [ $hashes = 1 ] || echo 0 >options/hash-ptr
	kill -STOP \$worker; until_true is_stopped \$worker
	echo begin-here >trace_marker; cause_many_events; echo 0 >tracing_on
	cat trace >/tmp/trace.txt; mv /tmp/trace.txt /share; kill -CONT \$worker"
stop_recording run
cp run.kes "$share/trace.kes"
has run.err 'something else switched'
# The only gap is the time for which tracing was off.
holds run.json '(map(.event != null) | rindex(true)) < (map(.event != null) | index(false))'

# The lines from the marker on, CPU by CPU: where the kernel prints a time too early, it merges them otherwise too.
from_marker() {
	sed -n '/tracing_mark_write: begin-here/,$p' | sort -s -n -k1,1
}
# The recorder's own system calls are left out on the host.
grep -avE '^ *kestraced-[0-9]+ .*[0-9]: sys_' "$share/trace.txt" | events_of_text | from_marker >kernel
kestrace report run.kes 2>/dev/null | events_of_text | from_marker >ours
jq -r 'select(.event) | "\(.cpu) \(.system)/\(.event) \(if .event == "print" then .text else "" end)"' run.json | from_marker |
	cut -d' ' -f2 >kinds
same "$(wc -l <ours)" "$(wc -l <kernel)"

claim "98% of the lines are the kernel's own, with their flags, and so is every system call; the rest have right values"
awk -v hashes="$hashes" -v has_calls="$(guest '[ -e events/syscalls ] && echo 1 || echo 0')" \
	-f "$root/test/support/compare_text.awk" kinds kernel ours

claim "trace-cmd, as a second decoder, reads the same value in every numeric field"
guest "cd /tmp; trace-cmd start -e all -b 16384 >/dev/null 2>&1; cause_many_events; trace-cmd stop
	trace-cmd extract -o all.dat >/dev/null 2>&1; trace-cmd reset; mv all.dat /share"
trace-cmd report -R -t "$share/all.dat" 2>/dev/null >theirs
kestrace report --json "$share/all.dat" 2>/dev/null >ours.json
awk -f "$root/test/support/compare_fields.awk" theirs ours.json
