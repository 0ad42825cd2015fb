#!/usr/bin/env bash
# kestrace list and check, and a hiprofiler config.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

claim "list has the kernel's events, and takes a pattern"
kestrace list "${board[@]}" >listed
awk '$1 == "event" { print $2 }' listed >got
guest 'cat available_events' | tr : / | sort >expected
same_files got expected
has listed 'tracer    function_graph'
has listed 'source    kallsyms'
same "$(kestrace list "${board[@]}" 'sched/*_switch')" 'event     sched/sched_switch'
exits 1 'nothing on the device matches' kestrace list "${board[@]}" zzzz

claim "check finds nothing missing, then names each thing that is, with its cure"
exits 0 '' kestrace check "${board[@]}"
lacks out missing
lacks out sysctl
guest 'echo 2 >/proc/sys/kernel/kptr_restrict; echo 0 >/proc/sys/kernel/ftrace_enabled || true'
exits 0 '' kestrace check "${board[@]}"
has out 'sysctl kernel.kptr_restrict=1'
# That kernel cannot switch ftrace off.
[ "$BOARD" = arm64-new ] || has out 'sysctl kernel.ftrace_enabled=1'
guest 'cd /; umount -l /sys/kernel/tracing'
exits 1 'cannot record' kestrace check "${board[@]}"
has out 'missing   tracefs is not mounted; run `mount -t tracefs'

claim "a kernel built without an option is told which"
guest 'reset_board; cd /sys/kernel/tracing; echo nop >/tmp/tracers
	mount --bind /tmp/tracers available_tracers; serve kestraced --listen tcp://0.0.0.0 --key-file /share/key'
exits 0 '' kestrace check "${board[@]}"
has out CONFIG_FUNCTION_GRAPH_TRACER
fails_to_start CONFIG_FUNCTION_TRACER --function vfs_read
guest 'umount available_tracers'

claim "a hiprofiler config records as it is typed"
exits 0 "hiprofiler's flush_threshold_kb has no meaning here" \
	kestrace record "${board[@]}" -c "$root/test/data/hiprofiler.txt" -o run.kes
has err 'no event "sched/sched_vendor_only"'
kestrace info --json run.kes 2>/dev/null >info.json
holds info.json '.[0] | .clock == "mono" and .symbols > 0 and .duration_ns >= 5e8 and
	(.kinds | map(.event) | contains(["sched_switch", "irq_handler_entry"]))'
