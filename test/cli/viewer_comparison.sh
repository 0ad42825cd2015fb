#!/usr/bin/env bash
# With two operands, the viewer's server answers as `diff` does.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/viewer.sh
. "$(dirname "$0")/../support/viewer.sh"

# trace FUNCTION MICROSECONDS: ftrace's text of one second, with one call.
trace() {
	printf '# tracer: function_graph\n'
	printf '%s |   0)   app-7    | %s |  %s\n' 100.000000 '           ' 'f() {' 100.000001 "$2.000 us" "  $1();" \
		100.001000 '1000.000 us' '}' 101.000000 '1.000 us' 'last();'
}
trace gone 300 >old.txt
trace added 500 >new.txt

claim "the changes are those of diff, and the flame graph has both weights"
serve old.txt - <new.txt
holds answer '.[0].has_comparison'
ask comparison
kestrace diff old.txt new.txt --json >diff.json 2>err
holds answer '.[0].changes | length > 3 and map(del(.old_text, .new_text, .label, .table_title)) == $diff[0].changes' --slurpfile diff diff.json
holds answer '.[0].changes | any([.label, .old_text, .new_text] == ["added", "0 ns/s", "500 us/s"])'
holds answer '.[0].flame | . as $flame | [range(.self | length) | [$flame.functions[$flame.function[.]].name, ($flame.old_self[.], $flame.self[.] | . / 1e3 | round)]] |
	.[2:5] == [["f", 700, 500], ["added", 0, 500], ["gone", 300, 0]]'
ask 'comparison?weight=live'
holds answer '.[0].flame == null'
stop_serving

claim "changes that the page leaves out are counted"
for side in old new; do
	awk -v side=$side 'BEGIN { for (i = 0; i < 600; i++) printf "100.%06d |   0)   app-7    | 5.000 us |  %s%d();\n", 10 * i, side, i }' >$side-many.txt
done
serve old-many.txt new-many.txt
ask comparison
stop_serving
has answer "the first 1000 of $(kestrace diff old-many.txt new-many.txt --json 2>err | jq '.changes | length') changes"

claim "one file has no comparison"
serve old.txt
holds answer '.[0].has_comparison == false'
ask comparison
has answer 'needs two sides'
stop_serving
