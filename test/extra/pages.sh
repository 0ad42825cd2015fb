#!/usr/bin/env bash
# Raw pages from three boards decode to the events that their kernels printed.
# shellcheck source=test/support/extra.sh
. "$(dirname "$0")/../support/extra.sh"

unpack_boards
for board in arm64 armhf arm64-16k; do
	for scene in events overrun stacks function_graph; do
		claim "$board/$scene"
		pack_pages $board/tracefs "$board/$scene"/cpu{0,1}.raw 2>/dev/null >scene.kes
		if [ $scene = function_graph ]; then
			their_events $board/$scene/trace.dat >expected
			our_events scene.kes >got
		else
			events_of_text <$board/$scene/trace.txt | cut -d' ' -f1-5 >expected
			kestrace report scene.kes --kallsyms $board/proc/kallsyms 2>/dev/null | events_of_text |
				cut -d' ' -f1-5 >got
		fi
		same_files got expected
	done
done
