#!/usr/bin/env bash
# The viewer's server answers as `summary`, `path` and `report` do, for the whole and for a span.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/viewer.sh
. "$(dirname "$0")/../support/viewer.sh"

xz -dc "$root/test/data/two-cpus.dat.xz" >run.dat
serve run.dat
origin=$(jq -r '.captures[0].origin_ns' answer) end=$(jq '.captures[0].end' answer)
# Times that are no whole microseconds are taken as they are.
from=$(((origin + end / 3) / 1000 * 1000 + 1 - origin)) to=$(((origin + end / 2) / 1000 * 1000 + 1 - origin))
span=(--from "$((origin + from))ns" --to "$((origin + to))ns")

# agrees REQUEST ARGUMENT...: the page has the words of the terminal's screen, its bars and counts of rows aside.
agrees() {
	ask "$1"
	jq -r '.heading[], (.tables[] | .title, .columns[].title, .rows[].texts[]), .notes[]' answer | words >page
	kestrace summary run.dat "${@:2}" 2>/dev/null | sed -E 's/ \([0-9]+ of [0-9]+\)$//; s/% [#.]+( |$)/% /g' | words >screen
	same_files page screen
}
words() { tr -s ' \n' '\n' | sed '/^$/d'; }

claim "the tables are those of summary"
agrees 'summary?top=5'
agrees "summary?top=20&from=$from&to=$to" --top 20 "${span[@]}"

claim "each row has a moment; a wait's is its worst, and its histogram has them all"
ask 'summary?top=1000'
holds answer '[.[0].tables[].rows[].moment] | length > 20 and all(. != null and .from <= .to and .from >= 0 and .to <= $last)' --argjson last "$end"
kestrace summary --json run.dat >summary.json
jq -c --argjson origin "$origin" '.wakeups[] | [.pid, .worst_from_ns - $origin, .worst_ns, .count]' summary.json >wanted
jq -c '.tables[] | select(.key == "wakeups") | .rows[] | [.moment | .pid, .from, .to - .from] + [[.histogram[].count] | add]' answer >got
same_files got wanted

claim "a thread's path is that of path"
pid=$(jq '.wakeups | max_by(.count).pid' summary.json)
ask "path?pid=$pid&from=$from&to=$to"
jq -c '.steps[] | [.from, .to - .from, .state, .cause, .comm]' answer >got
kestrace path --json run.dat --task "$pid" "${span[@]}" 2>/dev/null |
	jq -c --argjson origin "$origin" '.steps[] | [.from_ns - $origin, .ns, .state, .cause, .comm]' >wanted
same_files got wanted

claim "the events are those of report, from a time on or before it, and a search narrows them"
kestrace report --json run.dat | jq -c --argjson origin "$origin" '{ time: (.ts - $origin), cpu, pid, comm, name: .event, text }' >all
# lists REQUEST FILTER HAS_MORE: its events are those that FILTER takes from the array of all.
lists() {
	ask "events?$1"
	jq -c '.events[]' answer >got
	jq -sc --argjson from "$from" "$2 | .[]" all >wanted
	same_files got wanted
	same "$(jq .has_more answer)" "$3"
}
lists count=10 '.[:10]' true
lists "from=$from&skip=3&count=5" 'map(select(.time >= $from))[3:8]' true
lists "from=$from&before=1&count=50" 'map(select(.time < $from))[-50:]' true
lists "from=$from&before=1&count=10000" 'map(select(.time < $from))' false
lists "search=SCHED_wak&count=10000" 'map(select(.name | contains("sched_wak")))' false
lists "from=$from&before=1&search=next_pid%3D$pid+&count=2&skip=1" "map(select(.time < \$from and (.text | contains(\"next_pid=$pid \"))))[-3:-1]" true
stop_serving

claim "with --from and --to, no answer reaches outside them"
serve run.dat "${span[@]}"
ask 'events?from=1e15&before=1&count=10000'
same "$(jq '.events | length' answer)" "$(jq -s --argjson from "$from" --argjson to "$to" 'map(select(.time >= $from and .time <= $to)) | length' all)"
agrees 'summary?top=5&from=0&to=1e15' "${span[@]}"

claim "an exported page holds the server's answers for its span"
ask 'summary?top=50'
stop_serving
exits 0 'xdg-open' kestrace export run.dat -o run.html "${span[@]}"
sed -n 's/.*id="capture">\([^<]*\)<.*/\1/p' run.html | base64 -d | gzip -d >exported
same "$(jq -c '.captures[0].summary' exported)" "$(jq -c . answer)"
same "$(jq '.captures[0].events | length' exported)" "$(jq -s --argjson from "$from" --argjson to "$to" 'map(select(.time >= $from and .time <= $to)) | length' all)"
has run.html "connect-src 'none'"

claim "it says which part of the capture it has"
filter_of() {
	exits 0 '' kestrace export run.dat -o part.html "$@"
	sed -n 's/.*id="capture">\([^<]*\)<.*/\1/p' part.html | base64 -d | gzip -d | jq -c '.state.captures[0].filter'
}
same "$(filter_of)" '""'
same "$(filter_of --comm 'sh*' --pid 7,9 --on-cpus 0-1 --from 0.5 --to 99999)" \
	'"tasks named sh*; pid 7, 9; CPU 0, 1; from 0.500000; up to 99999.000000"'

claim "one of too many records is refused, with the cure"
awk 'BEGIN { for (i = 0; i <= 500000; i++) printf "app-7 [000] ..... %d.%06d: tracing_mark_write: x\n", 10, i }' >large.txt
exits 1 'Choose a span with --from and --to' kestrace export large.txt -o large.html
[ ! -e large.html ] || fail "a file was left"

claim "one within that limit is written, though each switch is three items of the timeline"
awk 'BEGIN { for (i = 0; i < 340000; i++) printf "app-%d [000] d..2. 10.%06d: sched_switch: prev_comm=app prev_pid=%d prev_prio=120 prev_state=R ==> next_comm=app next_pid=%d next_prio=120\n", 7 + i % 2, i, 7 + i % 2, 8 - i % 2 }' >switches.txt
exits 0 'xdg-open' kestrace export switches.txt -o switches.html

claim "an exported page lists the calls that --slower-than lets through, as report does"
xz -dc "$root/test/data/browser/board.kes.xz" >board.kes
for threshold in 0 200ms; do
	exits 0 '' kestrace export board.kes -o calls.html --slower-than $threshold
	sed -n 's/.*id="capture">\([^<]*\)<.*/\1/p' calls.html | base64 -d | gzip -d >exported
	same "$(jq '.captures[0].events | map(select(.name == "do_futex")) | length' exported)" \
		"$(kestrace report board.kes --json -e do_futex --slower-than $threshold 2>/dev/null | jq -s 'map(select(.event == "do_futex")) | length')"
done

claim "a timestamp that is copied from the report takes in its event, though it was rounded up"
printf 'app-7 [000] ..... %s: tracing_mark_write: x\n' 10.000000000 10.000001600 10.000005000 >rounded.txt
serve rounded.txt --from 10.000002
holds answer '.[0].captures[0].events == 2'
stop_serving
