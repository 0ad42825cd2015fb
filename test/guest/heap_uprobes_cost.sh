#!/usr/bin/env bash
# What uprobes on the allocator cost, and that the agent keeps up. An instruction takes 4 ns on this board.
# shellcheck source=test/support/heap_uprobes.sh
. "$(dirname "$0")/../support/heap_uprobes.sh"

put_program counting "$arch" "${counting[@]}"
start_counting ''
tell 'pairs 1000'
start_recording run "${board[@]}" --no-symbols "${debug[@]}" --heap=1 --pid "$pid"
eventually grep -q 'has uprobes' run.err
tell 'pairs 10000'
stop_recording run
guest "kill $pid"

claim "a program that does nothing but allocate loses no call, on the agent's own CPU"
kestrace summary run.kes --json "${debug[@]}" >tables
holds tables '.[0].heap | map(select(.stack[0].symbol == "run_pairs") | [.allocations, .live_bytes]) == [[10000, 0]]'

claim "the stated cost is within a quarter of the measured one"
stated=$(sed -nE 's/.*about ([0-9]+),([0-9]+) instructions.*/\1\2/p' run.err | head -n 1)
measured=$(jq -s 'map(objects | .pair_ns) | (.[1] - .[0]) / 4 | round' printed)
echo "a pair costs $measured instructions more"
between $((stated * 3 / 4)) $((stated * 5 / 4)) "$measured"
