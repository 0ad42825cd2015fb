#!/usr/bin/env bash
# With --heap=1, each function's calls and bytes are those that it has counted itself, and heaptrack's.
# shellcheck source=test/support/heap.sh
. "$(dirname "$0")/../support/heap.sh"

# Adds up lines of "FUNCTION CALLS BYTES LIVE_BYTES", for the test programs' own functions.
sum_up() {
	awk '$1 ~ /^(by|in|before|after)_/ { calls[$1] += $2; bytes[$1] += $3; live[$1] += $4 }
		END { for (name in calls) print name, calls[name], bytes[name], live[name] }' | sort
}

# counts_agree FUNCTIONS PROGRAM...: it has so many that count.
counts_agree() {
	solve_command --heap=1 -- "${@:2}"
	has_own_counts "$1"
}

# has_own_counts FUNCTIONS: the same, of the recording that has just been summarized.
has_own_counts() {
	lacks err warning
	sum_up <printed >own
	same "$(wc -l <own)" "$1"
	jq -r '.heap[] | "\(.line.function) \(.allocations) \(.allocated_bytes) \(.live_bytes)"' tables | sum_up >ours
	same_files ours own
}

has_memory_row() {
	{ kestrace summary --json run.kes 2>/dev/null || [ $? = 3 ]; } | jq -e '.memory | length > 0' >/dev/null
}

need_extras
put_program library.so "$arch" -shared -fPIC -DLIBRARY "$programs/counted.c"
for kind in $(printf '%s\n' "$arch" "$(fact_of "$arch" probed)" | uniq); do
	claim "glibc, $kind"
	put_program counted "$kind" "$programs/counted.c"
	counts_agree 15 /tmp/counted /tmp/library.so
	holds tables '.[0].heap | map(select(.line.function // "" | test("^(by_|in_[^h])"))) | all(.stack_state == "whole")'
	holds tables '.[0].heap | all(.mapping == (.line.function == "by_mmap"))'
done

# On 32-bit ARM, heaptrack never ends with this program.
if [ "$arch" = arm64 ]; then
	claim "heaptrack, in a run of its own"
	cp debug/counted "$share/named"
	guest 'cp /share/named /tmp
		timeout 100 env LD_PRELOAD=/usr/lib/heaptrack/libheaptrack_preload.so DUMP_HEAPTRACK_OUTPUT=/tmp/raw /tmp/named >/dev/null
		/usr/lib/heaptrack/libexec/heaptrack_interpret </tmp/raw 2>/dev/null; rm /tmp/raw /tmp/named' |
		awk -f "$root/test/support/heaptrack.awk" | sum_up >theirs
	counts_agree 7 /tmp/counted
	same_files ours theirs
fi

jemalloc=$scratch/libjemalloc.so.2
tar -xOf "$share/heap.tar" --wildcards '*/libjemalloc.so.2' >"$jemalloc"
with_jemalloc=("-Wl,--no-as-needed,--allow-shlib-undefined" "$jemalloc")
claim "jemalloc, whose own mappings do not count"
put_program counted "$arch" "$programs/counted.c" "${with_jemalloc[@]}"
counts_agree 15 /tmp/counted /tmp/library.so
holds tables '.[0].heap | all(.mapping == (.line.function == "by_mmap"))'

for library in libstdc++ jemalloc; do
	claim "the operators of $library"
	[ $library = jemalloc ] && linked=("${with_jemalloc[@]}") || linked=()
	put_program operators "$arch" -std=c++17 "$programs/counted.cc" "${linked[@]}" -lstdc++
	start_recording run "${board[@]}" --no-symbols "${debug[@]}" --heap=1 -- /tmp/operators
	eventually has_memory_row
	guest "until_true is_stopped \$(pidof operators); killall -CONT operators"
	await_recording run
	mv run.out printed
	mv run.err err
	summarize
	has_own_counts 5
done

if has_musl; then
	claim musl
	put_musl_program library.so -shared -fPIC -DLIBRARY "$programs/counted.c"
	put_musl_program counted "$programs/counted.c"
	counts_agree 15 /tmp/counted /tmp/library.so
fi
