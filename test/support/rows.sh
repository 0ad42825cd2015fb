# shellcheck shell=bash
# shellcheck disable=SC2016 # jq has its own "$"

# rows_agree_with_views FILE [FLAG...]: its rows, which are left in rows.jsonl, are the summary's tables and the folded stacks.
rows_agree_with_views() {
	local weight weights
	kestrace export "$@" --format rows >rows.jsonl 2>err || fail "$(cat err)"
	kestrace summary "$@" --json >summary.json 2>err || fail "$(cat err)"
	holds rows.jsonl '(map(select(.table != "stacks" and .table != "capture")) | group_by(.table) | map({ (.[0].table): map(.cells) }) | add // {}) ==
		($summary[0] | del(.notes, .warnings, .incomplete, .suspends) | with_entries(select(.value | type == "array" and length > 0)))' \
		--slurpfile summary summary.json
	holds rows.jsonl '(group_by(.table) | all(map(.row) == [range(length)])) and (map([.capture, .export]) | unique | length == 1) and
		all(.measures[] | type == "number") and
		(last | .table == "capture" and .measures.events == $summary[0].events and .cells.lost == $summary[0].lost)' \
		--slurpfile summary summary.json
	jq -r 'select(.table == "stacks") | .stack as $stack | .measures | to_entries[] | "\(.key) \($stack) \(.value)"' rows.jsonl >ours
	exits 2 '--weight takes' kestrace export "$1" -o any.svg --weight none
	read -ra weights < <(sed 's/.* takes //; s/, not .*//; s/,//g; s/ or / /' err)
	for weight in "${weights[@]}"; do
		kestrace export "$@" -o - --format folded --weight "$weight" >stacks 2>err || has err 'it has '
		sed "s/^/$weight /" stacks
	done >theirs
	cmp ours theirs || fail "the stacks differ"
}
