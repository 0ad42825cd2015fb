#!/usr/bin/env bash
# boot-args needs no board. The forms are those of the kernel's Documentation/admin-guide/kernel-parameters.txt.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

claim "the default is one line that needs no quoting, and leaves most of 32-bit ARM's command line free"
exits 0 '' kestrace boot-args
empty "$(cat err)"
grep -qxE '[A-Za-z0-9_=,.+ ]{1,400}' out || fail "it is $(cat out)"
for word in trace_clock=local trace_options=nooverwrite =initcall sched_switch sched_waking module_load initcall_debug; do
	has out $word
done

claim "events, categories and tracers are spelt as the kernel takes them"
start='trace_clock=local trace_buf_size=8192K trace_options=nooverwrite'
same "$(kestrace boot-args -e i2c,sched/sched_switch -e 'irq:*' -e markers -e kmalloc)" \
	"$start trace_event=i2c:,smbus:,sched:sched_switch,irq:,kmalloc"
same "$(kestrace boot-args --graph 'do_mount,vfs_*' --exclude kfree --graph-depth 2)" \
	"$start ftrace=function_graph ftrace_graph_max_depth=2 ftrace_graph_filter=do_mount,vfs_* ftrace_graph_notrace=kfree"
same "$(kestrace boot-args --function kfree --clock global --buffer-size 1M)" \
	'trace_clock=global trace_buf_size=1024K trace_options=nooverwrite ftrace=function ftrace_filter=kfree'

kestrace boot-args -e boot -e syscalls >out
has out 'module_load,raw_syscalls: '

claim "a line that may not fit says so"
exits 0 '32-bit ARM' kestrace boot-args -e "$(seq -s, -f 'some_event_%g' 60)"

claim "what no argument stands for is refused, with the reason"
while IFS='|' read -r reason flags; do
	read -ra flags <<<"$flags"
	exits 2 "$reason" kestrace boot-args "${flags[@]}"
	empty "$(cat out)"
done <<'END'
no globs|-e sched_*
no globs|-e a;b
or exclusions|-e irq -e !softirq_raise
would record neither|-e sys_enter_read -e syscalls/sys_exit_read
sets a filter|-e irq -f irq==1
--stack cannot|-e irq --stack
--off-cpu cannot|--off-cpu
--io cannot|--io
--cpu cannot|--cpu
--heap cannot|--heap
a probe cannot|--probe vfs_read
--pid cannot|--pid 1
--on-cpus cannot|--on-cpus 0
--duration is a setting of the session|-d 1s
--ring is a setting|--ring 1M
--trigger is a setting|--trigger sched_switch
a command is a setting|-- true
cannot time the early boot|--clock boot
--all-functions|--function *
not the name or glob|--function a:mod:b
enables no event|-e markers
no target|ssh://board
END

claim "--since-boot names no events of its own, and takes the kernel's log from its start"
kestrace record --since-boot --print-config | xargs >config
has config 'clock: local'
has config 'ftrace { since_boot: true }'
has config 'logs { kernel: true since_boot: true }'
