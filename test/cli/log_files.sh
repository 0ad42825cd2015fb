#!/usr/bin/env bash
# Followed files and the command's output, from the daemon to every view. No log of this machine is read.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"
# shellcheck source=test/support/perfetto.sh
. "$root/test/support/perfetto.sh"

mkdir plugins
cp "$TOOLS"/plugins/*.so "$PREFIX/lib/kestrace/logs.so" plugins
TOOLS=$PWD start_daemon --listen "unix:$PWD/socket" --allow-run
plugin counter count 50 >config
log=$PWD/app.log
record() { start_recording "$1" "$target" --no-symbols -c config --log "$log" "${@:2}"; }
has_line() { grep -qF -- "$2" <(kestrace report "$1.kes" 2>/dev/null); }
messages='map(select(.event == "log").fields.message)'

claim "a file is followed from before it exists, through a rename, a truncation and a deletion"
record run
printf 'one\r\n' >"$log"
eventually has_line run one
mv "$log" "$log.1"
echo 'ERROR two 17' >"$log"
eventually has_line run two
echo late >>"$log.1"
eventually has_line run late
echo 'ERROR two 180, in a longer line' >"$log"
eventually has_line run longer
rm "$log"
printf 'ERROR two 19\n\033[2J\377\nno end' >"$log"
stop_recording run
holds run.json "$messages"' == ["one", "ERROR two 17", "late", "ERROR two 180, in a longer line", "ERROR two 19", "\u001b[2J\\xff", "no end"]'
holds run.json 'map(select(.event == "log").fields | [.origin, .level])[:2] == [[$log, null], [$log, "err"]]' --arg log "$log"

claim "its text stays text, and its lines are no events"
exits 0 '' kestrace report run.kes -e log
has out "log: ~$log: \\x1b[2J\\xff"
same "$(wc -l <out)" 7
kestrace info --json run.kes >info.json
holds info.json '.[0] | .events == 50 and .log_lines == 7'

claim "the summary joins errors that differ in their numbers"
exits 0 '' kestrace summary --json run.kes
holds out '.[0].log_errors | map([.count, .message]) == [[2, "ERROR two 17"], [1, "ERROR two 180, in a longer line"]]'

claim "the exports have the lines"
exits 0 '' kestrace export run.kes -o run.dat
exits 0 '' kestrace info --json run.dat
holds out '.[0] | .events == 50 and .log_lines == 7'
exits 0 '' kestrace export run.kes -o run.pftrace
if has_engine; then
	is run.pftrace "select slice.name, extract_arg(arg_set_id, 'debug.level') from slice join track on track_id = track.id
		where track.name = '$log' order by ts limit 2" $'one,[NULL]\nERROR two 17,err'
else
	echo "SKIPPED: Perfetto's engine, which TRACE_PROCESSOR does not name"
fi

claim "in a ring, the command's lines keep their own times among the file's"
exits 0 '' kestrace record "$target" --no-symbols -c config --log "$log" --ring 64K -o ring.kes -- \
	sh -c "echo first; until grep -q first $PWD/out; do sleep 0.02; done; printf sec; sleep 0.01; echo ond; printf third >&2"
kestrace report --json ring.kes >ring.json
holds ring.json "$messages"' == ["first", "second", "third"] and map(.ts) == (map(.ts) | sort)'
holds ring.json 'map(select(.event == "log")) | map(.fields.origin) == ["stdout", "stdout", "stderr"] and .[0].ts < .[1].ts'

claim "a flood takes no room from events in a spool that nobody reads, and a trigger fires in it"
{ plugin counter count 50; echo 'spool_size_kb: 16 logs { buffer_size_kb: 64 }'; } >config
listed() { kestrace sessions "$target" --json | jq -se "$1" >/dev/null; }
: >"$log"
id=$(kestrace record "$target" --no-symbols -c config --log "$log" --trigger 'log:the end' --detach)
{ echo 'FATAL early'; head -c 1500000 /dev/urandom | base64 -w 100; } >>"$log"
echo 'the end' >>"$log"
eventually listed '.[0] | .state == "ended" and .trigger == "the log line the end"'
exits 0 'log lines were dropped' kestrace attach "$target" "$id" -o flood.kes
kestrace report --json flood.kes >flood.json 2>/dev/null
holds flood.json "$messages"' | .[0] == "FATAL early" and .[-1] == "the end"'
holds flood.json '(map(select(.event == "log")) | length) + (map(select(.event == "log_gap").fields.lost) | add) == 20002'
# The page takes an event that has a level for one of a log.
exits 0 '' kestrace export flood.kes -o flood.html
sed -n 's/.*id="capture">\([^<]*\)<.*/\1/p' flood.html | base64 -d | gzip -d >exported
holds exported '.[0].captures[0].events | map(select(.name == "log_gap")) | length > 0 and all(has("level"))'

claim "what cannot be followed is refused, and a file that never came is named"
exits 2 'from /' kestrace record "$target" --log app.log
exits 2 'needs a glob' kestrace record "$target" --trigger log:
mkfifo pipe
exits 1 'no regular file' kestrace record "$target" --no-symbols -c config --log "$PWD/pipe" -o refused.kes
exits 0 'never existed' kestrace record "$target" --no-symbols -c config --log "$PWD/none/x" -d 1ms -o none.kes
