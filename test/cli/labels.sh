#!/usr/bin/env bash
# Labels go from `record` or a config into the capture and its views; and a recording keeps its id in every copy.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"
start_daemon --listen "unix:$PWD/socket"
{ plugin counter count 100 && echo 'duration_ms: 50 label { key: "site" value: "lab 2" }'; } >config

claim "a wrong label is refused, with its cause"
refused() { exits 2 "$1" kestrace record -c config --print-config "${@:2}"; }
refused 'takes KEY=VALUE' --label release
refused 'release has no value' --label release=
refused 'letters, digits' --label 'a b=1'
refused 'letters, digits' --label =1
refused 'site is given twice' --label site=x
refused 'the limit is 256' --label "a=$(printf %0257d 0)"
refused 'over 32 labels' --label=k{1..32}=1
echo 'label { key: "a" }' | exits 1 'a has no value' kestraced --plugin-dir "$TOOLS/plugins" --state-dir state -c - -o never.kes

claim "info and summary show them, as text"
exits 0 '' kestrace record "$target" --no-symbols -c config --label release=1.2=rc --label $'note=\e[2J"' -o run.kes
for view in info summary; do
	exits 0 '' kestrace $view run.kes
	has out "Labels    site='lab 2' release='1.2=rc' note="
	lacks out $'\e'
	exits 0 '' kestrace $view --json run.kes
	holds out '.[0].labels == { site: "lab 2", release: "1.2=rc", note: "\u001b[2J\"" }'
done

claim "every row has them, and export adds only those that are missing"
exits 0 'keeps the label release=1.2=rc' kestrace export run.kes --format rows --label release=2 --label rack=4
holds out 'length > 1 and all(.labels | del(.note) == { site: "lab 2", release: "1.2=rc", rack: "4" })'
exits 0 'rows' kestrace record "$target" --no-symbols -c config -o direct.jsonl
holds direct.jsonl 'length > 1 and all(.labels == { site: "lab 2" })'

claim "a daemon that would drop them is refused"
other_protocol daemon "unix:$PWD/old" "$(kestraced --protocol)" >old.out &
eventually test -s old.out
exits 1 'too old to store labels' kestrace record "unix:$PWD/old" --no-symbols -c config -o old.kes

# ids_of ARGUMENT...: how many captures' ids the rows have.
ids_of() {
	{ kestrace export --format rows "$@" 2>/dev/null || [ $? = 3 ]; } | jq -s 'map(.capture) | unique | length'
}

claim "copies of a recording share an id, which no other recording has"
xz <run.kes >packed.xz
head -c -10 run.kes >start.kes
exits 0 '' kestrace symbolize run.kes -o named.kes
same "$(ids_of run.kes packed.xz start.kes named.kes)" 1
same "$(ids_of run.kes direct.kes)" 2

claim "each file of a rotation has the labels, and an id of its own"
mkdir parts
{ plugin counter count 50000 trigger 49800 && echo 'flush_interval_ms: 2 after_trigger_ms: 0 label { key: "site" value: "field" }'; } |
	exits 0 '' kestraced --plugin-dir "$TOOLS/plugins" --state-dir state -c - -o parts/part.kes --rotate-size 16K
parts=(parts/*.kes)
[ ${#parts[@]} -gt 1 ] || fail "it did not rotate"
same "$(ids_of parts)" ${#parts[@]}
exits 0 '' kestrace export parts --format rows
holds out 'all(.labels == { site: "field" })'
