#!/usr/bin/env bash
# Heap profiles in every view. The stacks are real ones, which test/programs/wrappers.c prints of itself, and the marks in
# its source are the judge of each row's line.
# shellcheck source=test/support/programs.sh
. "$(dirname "$0")/../support/programs.sh"
# shellcheck source=test/support/perfetto.sh
. "$root/test/support/perfetto.sh"

source=$programs/wrappers.c
gcc -O1 -DALLOCATOR -c "$source" -o allocator.o
mkdir debug

# build COMPILER FLAG...: leaves the program's calls in `calls`, and a capture of them in run.kes.
build() {
	"$1" -O2 -g -fPIE -pie -pthread -Wl,--build-id,--wrap=malloc "${@:2}" "$source" -xnone allocator.o -o debug/wrappers
	debug/wrappers >calls
	make_samples --heap debug/wrappers <calls >run.kes
}

# lines TABLE SIZE_KEY ARGUMENT...: "SIZE LINE" for each row.
lines() {
	kestrace summary --json "${@:3}" | jq -r ".$1[] | \"\(.$2) \(.line.line)\"" | sort -n
}

# folds COMPILER FLAG...
folds() {
	claim "wrappers are folded: $*"
	build "$@"
	sort -n calls | while read -r size _; do echo "$size $(grep -nE "mark: $size( |\$)" "$source" | cut -d: -f1)"; done >wanted
	[ "$(wc -l <wanted)" -ge 10 ] || fail "the program made too few calls"
	lines heap live_bytes run.kes --debug-dir debug >got
	same_files got wanted
	same "$(kestrace summary --json run.kes --debug-dir debug | jq '.heap[] | select(.live_bytes == 109).caller.line')" "$(marked "$source" caller_109)"
	make_samples --first-touches debug/wrappers <calls >touches.kes
	lines faults count touches.kes --debug-dir debug >got
	same_files got wanted
}

for inlining in -DINLINED -DCALLED; do
	folds g++ -xc++ $inlining
	folds clang++-14 -xc++ $inlining
	folds clang-14 $inlining
	folds gcc -O0 -gdwarf-4 $inlining
	folds gcc -flto $inlining
	folds gcc $inlining
done

claim "the screen names the wrapper, and the caller only where two rows have one line"
kestrace summary run.kes --debug-dir debug --top 20 >screen
grep -qE " 101 B +7 +task7 +wrappers.c:$(marked "$source" 101) in on_message, via obtain\$" screen
grep -qE "in get_into +wrappers.c:$(marked "$source" caller_108) in on_message\$" screen
kestrace summary --json run.kes --debug-dir debug >summary.json
holds summary.json '.[0].heap[] | select(.live_bytes == 103) | .via == "obtain_zeros" and ([.stack[].symbol] | .[:3]) == ["obtain", "obtain_zeros", "on_message"]'

claim "first touches are labelled"
kestrace summary touches.kes --debug-dir debug >screen
has screen 'First touches of memory'
has screen 'whether or not it was freed later'
kestrace summary --json touches.kes >touches.json
holds touches.json '.[0].faults | length > 0 and all(.first_touch)'
exits 1 'use --weight faults' kestrace export touches.kes -o x.svg --weight live

claim "the faults of --heap --faults are folded too"
make_samples --faults-beside-heap debug/wrappers <calls >faults.kes
lines faults count faults.kes --debug-dir debug >got
same_files got wanted
kestrace summary --json faults.kes >faults.json
holds faults.json '.[0].faults | length > 0 and all(.first_touch == false)'

claim "a symbolized copy folds without the debug files, and without them the rows stay apart"
exits 0 '' kestrace symbolize run.kes -o named.kes --debug-dir debug
lines heap live_bytes named.kes >got
same_files got wanted
same "$(lines heap live_bytes run.kes | awk '{ all += $1 } END { print all, (NR >= 9) }')" "$(awk '{ all += $1 } END { print all, 1 }' calls)"

claim "report has each row with its task and its stack, and takes filters"
kestrace report --json named.kes >report.json
holds report.json 'map(select(.event == "allocation" and .fields.allocated_bytes == 101)) | length == 1 and (.[0] | .comm == "task7" and .stack[0].symbol == "obtain")'
total=$(awk '{ all += $1 } END { print all }' calls)
holds report.json "last | .event == \"total\" and .fields.ended and .fields.live_bytes == $total"
kestrace report named.kes --pid 7 >report.txt
has report.txt 'allocation: 101 B allocated in 1 call, 0 B freed, 101 B live'
has report.txt ' => on_message [wrappers] at '
kestrace report named.kes --pid 8 >report.txt 2>err
lacks report.txt allocation
kestrace export named.kes -o run.dat 2>err
kestrace report run.dat >report.txt
has report.txt '101 B allocated in 1 call'

claim "each weight adds up to the program's count"
for weight in live allocated peak; do
	kestrace export named.kes -o run.folded --weight $weight 2>err
	same "$(awk '{ all += $NF } END { print all }' run.folded)" "$total"
done
has run.folded 'task7;main;on_message;obtain_zeros;obtain 103'
exits 0 '1.0 KiB of live heap' kestrace export named.kes -o run.svg
has run.svg 'obtain_zeros in wrappers: 103 B,'
exits 1 'it has heaps, but no steady growth' kestrace export named.kes -o x.svg --weight growth
kestrace summary named.kes --function on_message >screen
has screen '103 B'

claim "pprof gets its usual sample types"
kestrace export named.kes -o run.pb.gz 2>err
gzip -dc run.pb.gz | protoc --decode_raw >profile
same "$(sed -n 's/^6: "\(.*_\(objects\|space\)\)"/\1/p' profile | xargs)" 'alloc_objects alloc_space inuse_objects inuse_space'
same "$(awk '/^2 \{/ { row = "" } /^  2: / { row = row " " $2 } /^\}/ && row == " 1 103 1 103" { print row; row = "" }' profile)" ' 1 103 1 103'

claim "Perfetto gets a counter and a heap profile"
kestrace export named.kes -o run.pftrace 2>err
if has_engine; then
	loads run.pftrace
	is run.pftrace "select pid, max(value) from counter join process_counter_track t on t.id = track_id join process using (upid) where t.name = 'Live heap'" "7,$total"
	is run.pftrace 'select pid, sum(size), sum(count) from heap_profile_allocation join process using (upid)' "7,$total,$(wc -l <calls)"
	is run.pftrace 'select f.name from heap_profile_allocation a join stack_profile_callsite c on c.id = callsite_id join stack_profile_frame f on f.id = frame_id where size = 105' bytes_for
else
	echo "skipped: no TRACE_PROCESSOR to load it"
fi
