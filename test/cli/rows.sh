#!/usr/bin/env bash
# `export --format rows` has all that the summary and the flame graphs have, in the schema of the manual.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/rows.sh
. "$root/test/support/rows.sh"
mkdir runs
cp "$root"/test/data/*.kes runs
printf '%s\n' '4096 7 0:0x1000010 0:0x1000110' '100 7 0:0x1000210' | make_samples --heap >runs/heap.kes
printf '%s\n' '5 7 0:0x1000010 0:0x1000110' '3 8 0:0x1000210' | make_samples >runs/samples.kes

for file in runs/* "$root"/test/data/{markers.dat.xz,text/{graph,stacks}.txt}; do
	claim "${file##*/}"
	rows_agree_with_views "$file"
done

claim "a row has its name, its stack, and the measures that are known"
exits 0 '' kestrace export runs/heap.kes --format rows
holds out 'map(select(.table == "heap"))[0] | .measures.live_bytes == 4096 and (.stack | startswith("task7;"))'
exits 0 '' kestrace export runs/samples.kes --format rows
holds out 'map(select(.table == "tasks"))[0] | .name == "task7" and .stack == null and .cells.runs == null and
	.measures == { cpu_ns: 5000000, samples: 5 }'
exits 0 '' kestrace export "$root/test/data/text/graph.txt" --format rows
holds out 'last.measures | has("sampled_ns") | not'
make_samples </dev/null >asleep.kes
exits 0 '' kestrace export asleep.kes --format rows
holds out 'last.measures | .samples == 0 and has("sampled_ns")'

claim "the manual has the keys of a line, in their order"
same "$(sed -n '/^## The schema/,/^```/s/^| `\([a-z]*\)` .*/\1/p' "$root/docs/fleets.md" | xargs)" "$(jq -r 'keys_unsorted | join(" ")' out | uniq)"

claim "several files give what each gives alone"
exits 0 'from 4 captures' kestrace export runs -o all.jsonl --label release=1
same "$(stat -c %a all.jsonl)" 600
for file in runs/*; do kestrace export "$file" --format rows --label release=1 2>/dev/null; done >each.jsonl
same_files all.jsonl each.jsonl
holds all.jsonl 'map(.capture) | unique | length == 4'

claim "a filter makes another capture; line ends and compression do not"
id_of() { kestrace export --format rows "$@" 2>/dev/null | jq -r 'select(.table == "capture") | "\(.capture) \(.cells.filtered)"'; }
same "$({ id_of runs/samples.kes && id_of runs/samples.kes --pid 7 && id_of runs/samples.kes --pid 8; } | sort -u | cut -d' ' -f2 | sort | xargs)" 'false true true'
same "$(sed 's/$/\r/' "$root/test/data/text/stacks.txt" | id_of -)" "$(id_of "$root/test/data/text/stacks.txt")"
same "$(xz -dc "$root/test/data/markers.dat.xz" | id_of -)" "$(id_of "$root/test/data/markers.dat.xz")"

claim "a file that cannot be read is named, and the rest are written"
echo nonsense >bad.kes
exits 3 'left out: bad.kes' kestrace export bad.kes runs missing.kes --format rows --label release=1
has err '2 of the 6 files were left out'
same_files out all.jsonl
cp "$root/test/data/text/stacks.txt" .
exits 3 "left out: stacks.txt: ftrace's text" kestrace export stacks.txt runs/heap.kes --format rows --debug-dir runs
head -c -10 runs/samples.kes >cut.kes
exits 3 'incomplete: cut.kes' kestrace export cut.kes runs/heap.kes --format rows
holds out 'map(select(.table == "capture").cells.complete) == [false, true]'
exits 1 'none of the 2 files' kestrace export bad.kes missing.kes -o all.jsonl
same_files all.jsonl each.jsonl

claim "an output that fails ends it"
exits 1 'No space left' kestrace export runs -o /dev/full --format rows
lacks err 'left out'

claim "flags that mean nothing here are refused"
exits 2 'goes with --format rows' kestrace export runs/samples.kes -o out.svg --label a=1
exits 2 'given twice' kestrace export runs --format rows --label a=1 --label a=2
exits 2 'leave out --slower-than' kestrace export runs --format rows --slower-than 1ms
exits 2 'go with .svg' kestrace export runs --format rows --weight samples
