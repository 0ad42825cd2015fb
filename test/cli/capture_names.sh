#!/usr/bin/env bash
# A capture is never written under a name that promises another format.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

start_daemon --listen "unix:$PWD/socket"
{ echo 'duration_ms: 1' && plugin counter count 10; } >config
record=(kestrace record "$target" --no-symbols -c config -o)
alone=(kestraced --plugin-dir "$TOOLS/plugins" --state-dir state -c config -o)

claim "record, attach, symbolize and the daemon refuse it at once, with the cure"
for name in run.json run.TXT run.csv run.htm perf.data run.kes.gz run.tar.zst run.png; do
	exits 2 'Name a capture, FILE.kes' "${record[@]}" $name
	exits 2 'Name a capture, FILE.kes' kestrace attach "$target" 000000abcdef -o $name
	exits 2 'name it FILE.kes' "${alone[@]}" $name
	exits 2 'name it FILE.kes' kestrace symbolize run.kes -o $name
	[ ! -e $name ] || fail "$name was written"
done

claim "the daemon, which exports nothing, refuses each export's ending too"
exits 2 '' "${record[@]}" run.json
read -ra endings < <(sed 's/.*ends in one of \(.*\)\. .kestrace report.*/\1/' err)
((${#endings[@]} >= 5)) || fail "it lists only ${endings[*]}"
for ending in "${endings[@]}" .pprof .perfetto-trace; do
	exits 2 'name it FILE.kes' "${alone[@]}" "run$ending"
done

claim "any other name is the user's to choose"
mkdir runs.json
for name in run run.1 run-v1.2 run.json.kes runs.json/run; do
	exits 0 '' "${record[@]}" $name
	exits 0 '' "${alone[@]}" $name
done
