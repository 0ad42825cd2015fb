#!/usr/bin/env bash
# With the debug files at hand, a default armhf build is unwound on the device, by rules that the host sends.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/sampled.sh
. "$(dirname "$0")/../support/sampled.sh"

claim "in libc, the device finds by its rules the frames that the host finds in raw bytes"
compare_unwinders "${debug[1]}" "$(find "${debug[1]}" -name libc.so.6 -printf /%P)" 1 >compared
lacks compared 'the device has'
between 400000 10000000 "$(cut -d' ' -f1 compared)"

put_program chains thumb "$programs/chains.c"
guest 'ln -sf chains /tmp/warm_up'

# chains_of CAPTURE: the distinct stacks of the samples in spin(), each as its end and its frames.
chains_of() {
	kestrace report --json "$1" --comm chains -e sample "${debug[@]}" |
		jq -r 'select(.fields.mode == "user" and .stack[0].symbol == "spin") |
			[.fields.stack_end, .fields.method, (.stack[1:][] | .symbol // "?")] | join(" ")' | sort -u
}

claim "without them, every stack needs raw bytes, and the host finishes it"
exits 0 '' kestrace record "${board[@]}" -c roomy --no-symbols --cpu=293 --only-command -o raw.kes -- /tmp/chains 100
"$root/test/support/decode_frames.sh" raw.kes >packets
between 110 200 "$(grep -c ' rests {' packets)"
stacks_of raw.kes chains >stacks
between 0 5 "$(percent stacks '.stack_end == "whole"')"
chains_of raw.kes >finished
same "$(grep -c '^whole tables ' finished)" 4
same "$(wc -l <finished)" 4
for chain in 'in_varying_frame.* main .* _start' 'in_sort .*qsort.* main .* _start' 'in_handler .*pthread_kill.* main .* _start' \
	'in_thread start_thread'; do
	grep -q "$chain" finished || fail "no '$chain' in: $(cat finished)"
done

# is_unwound_there ARGUMENT...: records the program, after the same file has run under another name, for twice as long
# as in the last attempt. How long the rules take depends on this machine's load. Without debug files, a report shows
# a stack as whole only if the device finished it, and so sent no raw bytes.
is_unwound_there() {
	warm_up_ms=$((warm_up_ms * 2))
	exits 0 '' kestrace record "${board[@]}" -c roomy --no-symbols --cpu=293 --only-command "${debug[@]}" "$@" -o run.kes \
		-- sh -c "/tmp/warm_up $warm_up_ms; /tmp/chains 100"
	stacks_of run.kes chains >stacks
	# 0.4 s at 293 Hz are 117 samples. The few in exec and in the loader may not be whole.
	between 110 200 "$(wc -l <stacks)"
	(($(percent stacks '.stack_end == "whole"') >= 95))
}

for flags in '' '--ring 4M'; do
	claim "with them, the device finds the same frames by itself${flags:+, in a ring too}"
	warm_up_ms=50
	# shellcheck disable=SC2086 # several words, or none
	eventually is_unwound_there $flags
	chains_of run.kes >unwound
	same_files unwound finished
done
