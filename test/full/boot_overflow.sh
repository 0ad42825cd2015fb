#!/usr/bin/env bash
# A boot's buffer that fills up keeps its start, and the loss is shown. One that someone has read or cleared is refused.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/traced_boot.sh
. "$(dirname "$0")/../support/traced_boot.sh"

boot_with "$(kestrace boot-args --buffer-size 64K)"
guest "serve kestraced $listening"
dropped=$(guest 'cat per_cpu/*/stats' | awk '/^dropped/ { sum += $3 } END { print sum }')

claim "the start is kept, and each gap lies between it and the takeover"
start_recording run "${board[@]}" --since-boot --cpu
guest 'echo later >trace_marker || true'
has_later_switch() {
	has_arrived run '(map(.event) | index("sample")) as $first | $first and any(.[$first:][]; .event == "sched_switch")'
}
eventually has_later_switch
stop_recording run
has run.err "the boot's buffer was full"
holds run.json 'map(select(.event == "initcall_level")) | .[0].fields.level == "console"'
kestrace summary --json run.kes >summary.json
holds summary.json '.[0] | .lost.events >= $dropped and $dropped > 0 and .initcalls != []' --argjson dropped "$dropped"
# The shared folder is mounted by then, and the buffer has long been full.
mounted=$(jq -s 'map(select(.event == "log" and (.fields.message | test("9p")))) | last.ts' run.json)
sampled=$(jq -s 'map(select(.event == "sample")) | first.ts' run.json)
holds summary.json '.[0] | (.cpus | map(.unknown_ns) | max) >= $sampled - $mounted' --argjson mounted "$mounted" --argjson sampled "$sampled"
holds summary.json '.[0].notes | all(test("do not follow on") | not)'

claim "a buffer that someone has read from is refused, and so is one that was cleared"
boot_with "$(kestrace boot-args -e initcall)"
guest "serve kestraced $listening; head -c 100 trace_pipe" >/dev/null
fails_to_start 'someone else has read' --since-boot
guest 'echo >trace; insmod /modules/dummy.ko'
fails_to_start 'something has cleared the buffer' --since-boot

claim "a tracer's calls are taken over too, and a buffer that was switched off says so"
boot_with "$(kestrace boot-args -e initcall --graph do_mount --graph path_mount --graph-depth 2)"
guest "echo 0 >tracing_on; serve kestraced $listening"
exits 0 'tracing_on off' kestrace record "${board[@]}" --since-boot -d 1ms -o run.kes
kestrace report run.kes >calls
has calls 'path_mount() {'
same "$(guest 'until_true grep -q nop current_tracer; until_true grep -q "all functions" set_graph_function; cat max_graph_depth')" 0
