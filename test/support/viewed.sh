# shellcheck shell=bash
# For tests of the summary and the exports: recordings of test/programs/late.c on a board.
# shellcheck source=test/support/sampled.sh
. "$(dirname "${BASH_SOURCE[0]}")/sampled.sh"

# The name of its thread that holds the mutex, and of its function that spins.
export hostile='</script><b>&"'

put_program late "$arch" -D_GNU_SOURCE "-DHOLDER_NAME=\"${hostile/\"/\\\"}\"" -funwind-tables "$programs/late.c"
llvm-objcopy-14 --redefine-sym "spin_until=$hostile" debug/late

# record_all: all.kes has an event of every sort that a view knows, but for losses.
record_all() {
	exits 0 '' kestrace record "${board[@]}" -o all.kes -c roomy --off-cpu -e irq -e workqueue -e cpu_idle -e markers \
		-e hrtimer_start --cpu=199 --stats --graph ksys_write --graph-depth 2 --buffer-size 8M \
		--probe "wrote=vfs_write size=$(third_argument):u32" --latency do_futex \
		-- /tmp/late /sys/kernel/tracing/trace_marker
}

third_argument() {
	if [ "$BOARD" = armhf ]; then echo %r2; else echo %x2; fi
}

# record_losses: lossy.kes has two tasks that switch without pause, and gaps of 400 ms and more.
record_losses() {
	start_recording lossy "${board[@]}" --no-symbols -e sched_switch -e sched_waking -e irq --buffer-size 64K
	# shellcheck disable=SC2016 # it runs on the board
	guest 'taskset 1 sh -c "while :; do echo; done | while read -r _; do :; done" >/dev/null 2>&1 &
		for _ in 1 2 3; do
			usleep 200000
			agents=$(pidof kestraced)
			kill -STOP $agents
			seen=$(cat instances/*/per_cpu/cpu0/stats | grep ^overrun)
			while [ "$(cat instances/*/per_cpu/cpu0/stats | grep ^overrun)" = "$seen" ]; do usleep 50000; done
			usleep 400000
			kill -CONT $agents
		done
		usleep 200000
		kill $(grep -l "^PPid:.$!\$" /proc/[0-9]*/status | cut -d/ -f3)'
	stop_recording lossy
	has lossy.err 'events were lost'
}
