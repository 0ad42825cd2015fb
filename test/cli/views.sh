#!/usr/bin/env bash
# The command lines of summary and export: what they refuse, and what they leave behind.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
cp "$root/test/data/v1-armhf.kes" 'my run.kes'
run='my run.kes'

claim "wrong usage names the cure"
exits 2 '.html, .pftrace, .svg, .folded, .pb.gz, .dat or .jsonl' kestrace export "$run"
exits 2 '.pftrace, .svg' kestrace export "$run" -o out.json
exits 2 'perfetto, svg, folded, pprof, dat or rows' kestrace export "$run" -o - --format json
exits 2 'samples, graph, stacks, off-cpu, io, live, allocated, peak, growth, blocks, allocations, faults, wakers, locks or holders' kestrace export "$run" -o out.svg --weight heavy
exits 2 'go with .svg' kestrace export "$run" -o out.dat --off-cpu
exits 2 'only --from and --to' kestrace export "$run" -o out.pftrace --pid 1
exits 2 'would overwrite' kestrace export "$run" -o "./$run" --format dat
exits 2 '--top' kestrace summary "$run" --top 0

claim "a view that lacks its data says how to record it, and leaves the old file"
echo old >out.svg
exits 1 'kestrace record TARGET --cpu' kestrace export "$run" -o out.svg --weight samples
exits 1 'kestrace record TARGET --graph FUNCTION' kestrace export "$run" -o out.svg --weight graph
exits 1 'kestrace record TARGET --off-cpu' kestrace export "$run" -o out.svg --off-cpu
exits 1 'kestrace record TARGET --off-cpu' kestrace summary "$run" --task init
exits 1 'the timestamps run from' kestrace export "$run" -o out.svg --from 99999
exits 1 'the timestamps run from' kestrace summary "$run" --from 99999
same "$(cat out.svg)" old
same "$(echo out.*)" out.svg

claim "a --from before the start gets a warning, with the timestamp that may have been meant"
for file in "$run" "$root/test/data/two-cpus.dat.xz"; do
	start=$(kestrace info --json "$file" | jq .from_ns)
	meant=$(awk -v ns="$start" 'BEGIN { printf "%.6f", ns / 1e9 + 0.25 }')
	exits 0 "0.25 s after that start is $meant" kestrace summary "$file" --from 0.25
	exits 0 'leaves nothing out' kestrace report "$file" --from 0.25
	exits 0 '' kestrace summary "$file" --from "$(awk -v ns="$start" 'BEGIN { printf "%.6f", ns / 1e9 }')"
	lacks err 'leaves nothing out'
done

claim "filtered switches give no load, and the summary says why"
exits 0 '' kestrace summary --json - <"$run"
holds out '.[0] | .cpus == [] and .tasks == [] and (.notes | any(test("with a filter"))) and
	(.other_events | any(.name == "sched_switch"))'

claim "a stack goes with its event, though interrupts came between them"
exits 0 '' kestrace export "$run" -o - --format folded
same "$(grep -c ';kmalloc 1$' out)" 1
exits 0 '' kestrace report "$run" -e kmalloc
has out '=> vfs_write'
exits 0 '' kestrace report "$run" -e irq_handler_entry
lacks out '=> vfs_write'
exits 0 '' kestrace report "$run" -e '!kmalloc'
has out irq_handler_entry
lacks out '=> vfs_write'
exits 0 '' kestrace report --json "$run" -e 'kmalloc, sched_switch,irq,!irq_handler_entry' -e '!kernel_stack'
holds out 'map(.event) | unique == ["kmalloc", "sched_switch"]'
exits 0 "xdg-open 'my flame.SVG'" kestrace export "$run" -o 'my flame.SVG'
has 'my flame.SVG' '>1 event stack<'
has 'my flame.SVG' '<svg class="kernel"'
exits 0 '' kestrace export "$run" -o out.pb.gz
gzip -dc out.pb.gz | protoc --decode_raw >decoded
has decoded '6: "kmalloc"'

claim "a trace.dat holds what the filters let through"
exits 0 '' kestrace export "$run" -o out.dat --on-cpus 0
our_events "$run" | awk '$2 == 0' >ours
their_events out.dat >theirs
same_files ours theirs

claim "a capture that is cut short is exported as far as it goes, with status 3"
head -c -200 "$run" >cut.kes
exits 3 'cut short' kestrace summary cut.kes
has out 'Lost: not known'
for ending in pftrace svg folded pb.gz dat; do
	exits 3 'cut short' kestrace export cut.kes -o cut.$ending
	[ -s cut.$ending ]
	exits 1 'No space left' kestrace export "$run" -o /dev/full --format "$(sed 's/pftrace/perfetto/; s/pb.gz/pprof/' <<<$ending)"
done

claim "record takes samples for a flame graph, unless told otherwise"
exits 0 '' kestrace record -o x.svg --print-config
has out 'cpu {'
exits 0 '' kestrace record -o x.svg --stats -e irq --print-config
has out 'cpu {'
exits 0 '' kestrace record -o x.svg -e kmalloc --stack --print-config
lacks out 'cpu {'
exits 0 '' kestrace record -o x.svg --off-cpu --print-config
lacks out 'cpu {'
exits 0 '' kestrace record -o x.pftrace --print-config
has out sched_switch

claim "the file that a killed run with the same pid has left is no obstacle"
# shellcheck disable=SC2016
exits 0 '' sh -c ': >again.pftrace.$$.part; exec kestrace export "$0" -o again.pftrace' "$run"
