#!/usr/bin/env bash
# How often a recorder runs on an idle board, and how often it makes the kernel's threads run.
# shellcheck disable=SC2016 # the board has its own "$"
# shellcheck source=test/support/bench_board.sh
. "$(dirname "$0")/../support/bench_board.sh"

events='ftrace { events: "sched" events: "irq"'
declare -A cells
rows=()

# measure ROW SECONDS: once the recorder has settled. The kernel's threads are the children of pid 2.
measure() {
	local own kernel
	read -r own kernel < <(guest "sleep 8; runs_in $2" | awk -v seconds="$2" '$2 == 2 { kernel += $4 }
		$5 ~ /^(kestraced|kes-guard|trace-cmd)$/ { own += $4 } END { print own / seconds, kernel / seconds }')
	[ -n "${cells[$1]-}" ] || rows+=("$1")
	cells[$1]+=$(printf ' %.1f | %.1f |' "$own" "$kernel")
}

# alone ROW CONFIG
alone() {
	echo "kallsyms {} $2" >"$share/config"
	guest 'kestraced-static --config /share/config --output /tmp/run >/dev/null 2>&1 & echo $! >/tmp/pid'
	measure "$1" 120
	guest 'kill $(cat /tmp/pid); until_true none_named kestraced; test -s /tmp/run; rm /tmp/run'
}

# with_host ROW SECONDS FLAG...
with_host() {
	start_recording run "tcp://127.0.0.1:$(cat board/port)" --key-file "$share/key" "${@:3}"
	measure "$1" "$2"
	stop_recording run
}

for arch in ${BOARDS:-arm64 armhf}; do
	boot_counting "$arch"
	measure 'no recorder' 120
	alone 'a ring, no host' "ring_size_kb: 8192 $events }"
	alone 'the same, with `--logs` and a trigger `marker:`' "ring_size_kb: 8192 logs {} $events trigger { marker: \"x\" } }"
	alone 'the same, with `--stats`' "ring_size_kb: 8192 stats {} $events }"
	alone 'the same, with a trigger `late:`' "ring_size_kb: 8192 $events trigger { late: \"init\" limit_ns: 1000000000 } }"
	guest 'trace-cmd record -o /tmp/run -e sched -e irq >/dev/null 2>&1 & echo $! >/tmp/pid'
	measure 'trace-cmd record' 120
	guest 'killall -KILL trace-cmd'

	# A host's clock does not skip the idle time, so this board's must not either.
	boot '-smp 1 -icount shift=0' "$arch"
	[ -e "$share/key" ] || kestrace keygen "$share/key" 2>/dev/null
	guest 'serve kestraced-static --listen tcp://0.0.0.0 --key-file /share/key'
	with_host 'a ring, with a host' 30 --ring 8M -e sched -e irq
	with_host 'streaming' 10 --no-symbols -e sched -e irq
	with_host 'streaming, `-e markers` alone' 10 --no-symbols -e markers
done

echo '| Recording `sched` and `irq` | Recorder, arm64 | Kernel threads | Recorder, armhf | Kernel threads |'
echo '|---|---|---|---|---|'
for row in "${rows[@]}"; do
	echo "| $row |${cells[$row]}"
done
