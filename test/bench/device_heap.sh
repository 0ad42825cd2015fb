#!/usr/bin/env bash
# The instructions that a heap profile adds to a malloc and free pair, in all processes, beside heaptrack; and the device's memory.
# shellcheck source=test/support/bench_stacks.sh
. "$(dirname "$0")/../support/bench_stacks.sh"

hook=/opt/libkestrace-heap.so
heaptrack=/usr/lib/heaptrack

# recorded INTERVAL ARGUMENT...: the time of a pair. The capture must have the bytes that the program has allocated.
recorded() {
	echo "heap { interval_bytes: $1 } command { argv: \"sh\" argv: \"-c\" argv: \"exec pairs ${*:2} >/tmp/ns\" }" >"$share/config"
	guest 'kestraced-static --config /share/config --output /tmp/run.kes; mv /tmp/run.kes /share; cat /tmp/ns'
	kestrace summary --json "$share/run.kes" --debug-dir debug 2>/dev/null >tables
	holds tables "[.[0].heap[] | select(.line.function == \"allocate\").allocated_bytes] | add / ($2 * 1.1 * 264) | . > 0.9 and . < 1.1"
}

# tracked PIPELINE: heaptrack writes to a pipe, as its script has it.
tracked() {
	guest "rm -f /tmp/pipe; mkfifo /tmp/pipe; { $1; } </tmp/pipe >/tmp/tracked &
		LD_PRELOAD=$heaptrack/libheaptrack_preload.so DUMP_HEAPTRACK_OUTPUT=/tmp/pipe pairs 50000; wait; test -s /tmp/tracked"
}

row() {
	awk "BEGIN { printf \"| $1 | %.0f |\n\", $2 - $bare }"
}

# memory_row PAIRS LIVE_MIB: the KiB of the session's processes, without their code, when the program is done.
memory_row() {
	echo "heap { comms: \"pairs\" }" >"$share/config"
	echo "| $1 | $2 | $(guest "LD_PRELOAD=$hook pairs $1 $2 stop >/dev/null & program=\$!; until_true is_stopped \$program
		kestraced-static --config /share/config --output /dev/null 2>/tmp/log & session=\$!; until_true grep -q 'recording to' /tmp/log
		kill -CONT \$program; sleep 1; while ! is_stopped \$program; do sleep 1; done
		for pid in \$(pidof kestraced); do cat /proc/\$pid/smaps_rollup; done | awk '\$1 ~ /^Pss_(Anon|Shmem)/ { sum += \$2 } END { print sum }'
		release \$program; kill \$session; wait") |"
}

compile gcc arm64 "$programs/pairs.c" -o debug/pairs
cp debug/pairs "$share/opt/bin"
cp "$root/build/arm64/lib/kestrace/libkestrace-heap.so" "$share/opt"
cp "$("$root/build_scripts/guest/heap_files.sh" arm64)" "$share/heap.tar"
boot_counting arm64
guest 'tar -xf /share/heap.tar -C /'
bare=$(guest 'pairs 2000000')
echo "A pair takes $bare instructions with no profiler."
printf '\n| Profiler | Instructions added to a pair |\n|---|---|\n'
row 'the hook, dormant' "$(guest "LD_PRELOAD=$hook pairs 2000000")"
row "\`--heap\`" "$(recorded 32768 1500000)"
row "\`--heap=1\`" "$(recorded 1 50000)"
row 'heaptrack' "$(tracked "$heaptrack/libexec/heaptrack_interpret | gzip")"
row "heaptrack, with its raw output only stored" "$(tracked cat)"
printf '\n| Pairs | MiB live | KiB of the recorder |\n|---|---|---|\n'
memory_row 1000000 0
memory_row 30000000 0
memory_row 1000000 400
