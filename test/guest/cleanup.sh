#!/usr/bin/env bash
# However a session ends, tracefs is as it was before.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

everything=(-e sched -e sched_switch -f 'prev_pid > 0' --stack -e markers --graph vfs_read --graph-depth 2
	--exclude rw_verify_area --clock mono --buffer-size 256K --on-cpus 0 --pid 1 --lift-kptr-restrict)
grow_top_level_buffer
guest 'echo 2 >/proc/sys/kernel/kptr_restrict; tracefs_state' >before
as_before() {
	guest tracefs_state >after
	same_files before after
}

claim "after a stop"
start_recording run "${board[@]}" "${everything[@]}"
guest tracefs_state >during
has during kestrace-
has during 'set_graph_function:vfs_read'
stop_recording run
as_before

claim "after a start that fails halfway"
fails_to_start 'no traceable function matches "no_such_function"' "${everything[@]}" --graph no_such_function
as_before

claim "after its worker is killed"
start_recording run "${board[@]}" "${everything[@]}"
guest "kill -9 \$(ftrace_worker)"
eventually grep -q 'the source ftrace ended early: its process died of signal 9' run.err
stop_recording run 3
as_before

claim "after the whole daemon is killed, before any other starts"
start_recording run "${board[@]}" "${everything[@]}"
guest 'killall -STOP kestraced; killall -9 kestraced; until_true none_named kestraced'
is_as_before() { guest tracefs_state 2>/dev/null | cmp -s - before; }
eventually is_as_before
guest "serve kestraced $listening"
await_recording run 3
has run.err 'is gone'

claim "after its guards are killed too, and it is started again"
start_recording run "${board[@]}" "${everything[@]}"
guest 'killall -STOP kestraced; killall -9 kes-guard; killall -9 kestraced
	until_true none_named kestraced; ls instances' >left
has left kestrace-
guest "serve kestraced $listening"
await_recording run 3
as_before

claim "what others hold open is made harmless at once, and undone by the next session"
start_recording run "${board[@]}" --no-symbols -e sched_switch -e markers --graph vfs_read --graph-depth 1
guest "marker=\$(echo instances/*/trace_marker); sleep 300 3<trace_pipe 4>\$marker >/dev/null 2>&1 &
	echo \$! >/tmp/holder; until_true test /proc/\$!/fd/4 -ef \$marker"
stop_recording run
has run.err 'cannot undo a change'
same "$(guest 'cat instances/*/tracing_on instances/*/set_event')" 0
if ! has_graph_in_instances; then
	same "$(guest 'cat tracing_on set_graph_function' | xargs)" '0 vfs_read'
fi
guest "kill \$(cat /tmp/holder); until_true is_gone \$(cat /tmp/holder)"
kestrace record "${board[@]}" --no-symbols -d 1ms -o next.kes
as_before
