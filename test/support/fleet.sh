# shellcheck shell=bash
# What every database must do with the rows of `export`. A test defines these, and calls the checks below:
#   load           takes rows from standard input
#   ask [SQL]      prints the answer to the query, or to that on standard input, with tabs between its columns
#   integer_cell KEY, text_label KEY, first_address   print that database's expressions for those parts of `cells` and `labels`
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=test/support/manual.sh
. "$root/test/support/manual.sh"
sql=$PREFIX/share/kestrace/sql

# make_runs RUNS: the captures of 20 boards under 5 releases, RUNS of each; their rows; and their summaries.
make_runs() {
	local run
	mkdir runs
	make_fleet runs "$1" | awk '{ sums[$1] += $2 } END { for (stack in sums) print stack, sums[stack] }' | sort >wanted-stacks
	captures=$(($1 * 100))
	kestrace export runs --format rows >rows.jsonl
	for run in runs/*; do kestrace summary --json "$run"; done >summaries.json
	# Each capture as the shipped queries should see it.
	jq -c '{ release: .labels.release, board: .labels.board, ns: .duration_ns, functions: .hot_functions,
		percent: (100 * ([.tasks[].cpu_ns] | add) / .duration_ns) }' summaries.json >figures.json
}

# agrees QUERY KEYS FILTER: each line of the query's answer is among the arrays that the jq FILTER makes of the captures'
# figures. The first KEYS columns are text, and the rest are rounded to hundredths.
agrees() {
	ask <"$sql/$1.sql" >answer
	jq -rs "def mean: add / length; $3 | @tsv" figures.json >expected
	awk -F '\t' -v keys="$2" '{ key = ""; for (i = 1; i <= keys; i++) key = key $i FS }
		FILENAME == "expected" { wanted[key] = $0; next }
		split(wanted[key], cells, FS) != NF { print; next }
		{ for (; i <= NF; i++) if (($i - cells[i]) ^ 2 > 0.00501 ^ 2) print $0 " is not " wanted[key] }' expected answer >wrong
	empty "$(cat wrong)"
}

check_answers() {
	same "$(ask 'SELECT count(*) FROM captures')" "$captures"
	ask "SELECT release, board, name, CAST(sum(value) AS BIGINT) FROM measures
		WHERE table_name = 'hot_functions' AND measure = 'self_ns' GROUP BY release, board, name" | sort >got
	jq -rs 'map(. as $run | .functions[] | { key: [$run.release, $run.board, .function], self_ns }) | group_by(.key)[] |
		.[0].key + [map(.self_ns) | add] | @tsv' figures.json | sort >wanted
	same_files got wanted

	agrees which_release 1 'group_by(.release)[] | [.[0].release, length] + (map(.percent) | [mean, min, max])'
	same "$(wc -l <answer) $(head -n 1 answer | cut -f1)" '5 1.3'

	agrees which_boards 2 'group_by(.release)[] | (map(.percent) | mean) as $all | group_by(.board)[] |
		(map(.percent) | mean) as $own | [.[0].board, .[0].release, length, $own, $all, $own - $all]'
	same "$(wc -l <answer) $(head -n 5 answer | cut -f1 | uniq)" '20 b07'

	agrees which_function 2 'def percent($name): 100 * ([.[].functions[] | select(.function == $name).self_ns] | add) / (map(.ns) | add);
		([.[].functions[].function] | unique[]) as $name | (map(.release) | unique[]) as $release |
		(map(select(.release == $release)) | percent($name)) as $own | (map(select(.release != $release)) | percent($name)) as $others |
		[$name, $release, $own, $others, $own - $others]'
	# Of the 6% of a CPU that were planted, against noise of under 1%.
	same "$(awk -F '\t' '$5 > 3 { print $1, $2 }' answer)" 'decode 1.3'

	ask <"$sql/folded.sql" | grep '^player;' >got
	same_files got wanted-stacks
}

check_fleet() {
	claim "the answers for $captures captures, of which some are loaded thrice, are those of their summaries, and find what was planted"
	cp runs/1.3-b07-0.kes copy.kes
	gzip copy.kes
	kestrace export copy.kes.gz runs/1.3-* runs/1.3-b07-* --format rows | load
	load <rows.jsonl
	check_answers
	claim "times since boot keep all their 61 bits"
	same "$(ask "SELECT DISTINCT $(integer_cell from_ns) FROM captures")" $((2 ** 60 + 1))
}

# rows_labelled VALUE: how many rows have that label `case`.
rows_labelled() {
	ask "SELECT count(*) FROM table_rows WHERE $(text_label case) = '$1'"
}

# table_rows_of FILE
table_rows_of() {
	jq -s 'map(select(.table != "capture" and .table != "stacks")) | length' "$1"
}

check_reloading() {
	local run=$root/test/data/v1-armhf.kes
	kestrace export "$run" --format rows --label case=first >first.jsonl 2>/dev/null
	head -c $(($(wc -c <"$run") * 99 / 100)) "$run" >start.kes
	exits 3 incomplete kestrace export start.kes -o second.jsonl --label case=second
	(($(table_rows_of second.jsonl) > 0 && $(table_rows_of second.jsonl) < $(table_rows_of first.jsonl))) || fail "they should differ in rows"

	claim "rows count only with their capture's last line"
	head -n -1 first.jsonl | load
	same "$(rows_labelled first)" 0
	claim "a line that is cut short, or is no row, is refused"
	if head -c -30 first.jsonl | load 2>err; then fail "it took half a line"; fi
	if head -n 1 summaries.json | load 2>err; then fail "it took a summary"; fi
	same "$(rows_labelled first)" 0
	claim "line ends and blank lines do not matter"
	sed 's/$/\r\n/' first.jsonl | load
	same "$(rows_labelled first)" "$(table_rows_of first.jsonl)"

	claim "half of another export of that capture changes nothing, and a whole one replaces it"
	head -n -1 second.jsonl | load
	same "$(rows_labelled first) $(rows_labelled second)" "$(table_rows_of first.jsonl) 0"
	load <second.jsonl
	same "$(rows_labelled first) $(rows_labelled second)" "0 $(table_rows_of second.jsonl)"
	cat second.jsonl first.jsonl | load
	same "$(rows_labelled first) $(rows_labelled second)" "$(table_rows_of first.jsonl) 0"
	claim "what a capture does not tell is null"
	same "$(ask "SELECT count(*) FROM captures WHERE release IS NULL AND sampled_ns IS NULL AND duration_ns > 0 AND
		board = '$(kestrace info --json "$run" | jq -r .device.hostname)'")" 1
}

check_awkward_values() {
	claim "texts and addresses come back as they were"
	local text='é "a", {b} \n'\''|,"cells":{"x":1}} {"capture":"'
	printf '%s\n' '# tracer: nop' " task-7 [000] .... 1.000000: tracing_mark_write: B|7|${text/|/}" \
		' task-7 [000] .... 1.500000: tracing_mark_write: E|7' >marks.txt
	kestrace export marks.txt --format rows --label capture=night --label "release=$text" --label cells=1 --label case=text | load
	same "$(ask "SELECT release, name, CAST(value AS BIGINT) FROM measures
		WHERE $(text_label case) = 'text' AND table_name = 'slices' AND measure = 'total_ns'")" "$text	${text/|/}	500000000"
	echo '4096 7 0:0xffff800008123457' | make_samples --heap >heap.kes
	kestrace export heap.kes --format rows | load
	same "$(ask "SELECT $(first_address) FROM table_rows WHERE table_name = 'heap'")" 0xffff800008123457
}

check_unlabelled() {
	claim "a capture with no labels is a release and a board of its own, and is not among the other releases"
	ask <"$sql/which_function.sql" >before
	echo '100 7 0:0x1000010' | make_samples | kestrace export - --format rows 2>/dev/null | load
	ask <"$sql/which_function.sql" >after
	same_files before after
	ask <"$sql/which_release.sql" >answer
	same "$(grep -c '^1\.' answer) $(head -n 1 answer | awk -F '\t' '{ print $2, ($3 >= 99) }')" '5 1 1'
	ask <"$sql/which_boards.sql" >answer
	same "$(head -n 1 answer | cut -f1)" b07
}

# run_examples_for ENGINE: runs those of the manual that examples.txt gives to it, in a folder of their own.
run_examples_for() {
	mkdir manual
	cd manual
	ln -s ../runs .
	for_each_example run_if_for "$1"
	grep '^player;' fleet.folded >got
	same_files got ../wanted-stacks
	cd ..
}

run_if_for() {
	[ "$way:$reason" = "fleet:$1" ] || return 0
	claim "$page: $example"
	eval "$example" >example.out
}
