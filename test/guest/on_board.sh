#!/bin/sh
# Functions for the scripts that tests run on a board.
cd /sys/kernel/tracing 2>/dev/null || cd /

# until_true COMMAND...: waits a minute or more for it to succeed.
until_true() {
	tries=0
	until "$@"; do
		tries=$((tries + 1))
		[ $tries -lt 1200 ] || return 1
		sleep 0.05
	done
}

none_named() {
	! pidof "$@" >/dev/null
}

# serve COMMAND...: starts a daemon.
serve() {
	: >/tmp/daemon.log
	"$@" >>/tmp/daemon.log 2>&1 </dev/null &
	until_true grep -q 'listening on' /tmp/daemon.log
}

# Undoes what an earlier test may have left.
reset_board() {
	killall -q -CONT kestraced || true
	killall -q kestraced relay workload trace-cmd || true
	until_true none_named kestraced relay
	[ -e /sys/kernel/tracing/trace ] || mount -t tracefs tracefs /sys/kernel/tracing
	umount -l /sys/kernel/debug/tracing /sys/kernel/debug 2>/dev/null || true # trace-cmd mounts them
	echo 0 >/proc/sys/kernel/kptr_restrict
	echo 1 >/proc/sys/kernel/ftrace_enabled
	for module in /sys/module/kes_*; do
		[ ! -d "$module" ] || rmmod "${module##*/}" || true
	done
	echo >/sys/kernel/tracing/trace
	cd /
}

is_stopped() {
	grep -q '^State:.T' "/proc/$1/status"
}

# Stops a worker that was asleep, and has read nothing since. Otherwise it fails, and the worker goes on.
stop_between_rounds() {
	reads=$(grep syscr "/proc/$1/io")
	grep -q '^State:.S' "/proc/$1/status" || return 1
	kill -STOP "$1"
	until_true is_stopped "$1"
	[ "$(grep syscr "/proc/$1/io")" != "$reads" ] || return 0
	kill -CONT "$1"
	return 1
}

# held ARGUMENT...: starts a workload that stops itself, and prints its pid.
held() {
	workload "$@" >/dev/null 2>&1 &
	until_true is_stopped $!
	echo $!
}

is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# release PID: continues a stopped process, and waits for its end.
release() {
	kill -CONT "$1"
	until_true is_gone "$1"
}

# The pid of the worker that reads the ring buffers.
ftrace_worker() {
	for pid in $(pidof kestraced); do
		if stat -c %N "/proc/$pid/fd"/* 2>/dev/null | grep -q trace_pipe_raw; then
			echo "$pid"
		fi
	done
}

# For each thread: its process, that one's parent, its own id, how often it has left a CPU, its name, and how often it has slept.
thread_switches() {
	cat /proc/[0-9]*/task/*/status 2>/dev/null | awk '$1 == "Name:" { name = $2 } $1 == "Tgid:" { process = $2 }
		$1 == "Pid:" { thread = $2 } $1 == "PPid:" { parent = $2 } $1 == "voluntary_ctxt_switches:" { count = $2 }
		$1 == "nonvoluntary_ctxt_switches:" { print process, parent, thread, count + $2, name, count }' || true
}

# runs_in SECONDS: the same, but for that time alone.
runs_in() {
	thread_switches >/tmp/switches
	sleep "$1"
	thread_switches | awk 'NR == FNR { left[$3] = $4; slept[$3] = $6; next }
		{ $4 -= left[$3]; $6 -= slept[$3]; print }' /tmp/switches -
}

# Every setting that a tracer could leave changed.
tracefs_state() {
	ls instances
	grep . buffer_size_kb current_tracer tracing_on trace_clock tracing_cpumask trace_options set_event set_event_pid \
		set_event_notrace_pid set_ftrace_filter set_ftrace_notrace set_ftrace_pid set_ftrace_notrace_pid \
		set_graph_function set_graph_notrace max_graph_depth tracing_thresh buffer_percent kprobe_events uprobe_events \
		saved_cmdlines_size enabled_functions events/sched/sched_switch/filter \
		events/sched/sched_switch/trigger /proc/sys/kernel/kptr_restrict
	grep -s . /proc/sys/debug/kprobes-optimization || true
	grep -v '^#' trace || true
}

# Sets off as many kinds of event as a small board has.
cause_many_events() {
	workload sockets
	ping -c 1 127.0.0.1 >/dev/null
	insmod /modules/dummy.ko
	ip link set dummy0 up
	rmmod dummy
	dd if=/dev/urandom of=/tmp/disk bs=4096 count=64 2>/dev/null
	losetup /dev/loop0 /tmp/disk
	dd if=/dev/loop0 of=/dev/null bs=4096 count=16 2>/dev/null
	dd if=/dev/zero of=/dev/loop0 bs=4096 count=4 conv=fsync 2>/dev/null
	losetup -d /dev/loop0
	cat /share/key >/dev/null
	mkdir /tmp/folder
	mv /tmp/disk /tmp/folder
	rm -r /tmp/folder
	timeout 0.1 sleep 5 2>/dev/null || true
	echo 100 >/proc/self/oom_score_adj
	echo 3 >/proc/sys/vm/drop_caches
	echo 1 >/proc/sys/vm/compact_memory
	echo "kestrace's test" >/dev/kmsg
	if [ -e /sys/devices/system/cpu/cpu1/online ]; then
		echo 0 >/sys/devices/system/cpu/cpu1/online
		echo 1 >/sys/devices/system/cpu/cpu1/online
	fi
}
