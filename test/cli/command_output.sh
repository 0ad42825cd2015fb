#!/usr/bin/env bash
# A command never waits for its output to be taken, and that output costs no events.
# shellcheck disable=SC2016 # the command has its own "$"
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

start_daemon --listen "unix:$PWD/socket" --allow-run
plugin counter count 1000 >config
# dropped FILE: the count in its warning.
dropped() { sed -n 's/.*output was dropped, \([0-9]*\) bytes in all.*/\1/p' "$1" | grep .; }
# The command waits here, until the test has prepared the link.
mkfifo gate

claim "while the host takes nothing, the command runs on; every byte is shown or counted, and the last are shown"
echo 'spool_size_kb: 16' >>config
start_recording run "$target" --no-symbols -c config -- sh -c 'cat gate; head -c 225000 /dev/urandom | base64 -w0
	yes $(printf %03999d 0) | head -c 80000000; echo the end; touch finished'
kill -STOP "${recorders[run]}"
: >gate
eventually test -e finished
kill -CONT "${recorders[run]}"
await_recording run
numbered run.json 1000
same $(($(stat -c %s run.out) + $(dropped run.err))) 80300008
same "$(tail -n 1 run.out)" 'the end'
has run.err 'bytes of output are missing here'
exits 0 '' kestrace info run.kes
cat out err >text
same "$(dropped text)" "$(dropped run.err)"

claim "it pushes no event out of a ring, which keeps its newest part too"
plugin counter count 10000 >config
# That is far more than a pipe holds, so most of it is read while there is still a ring.
talk=(sh -c 'cat gate; head -c 3000000 /dev/urandom | base64 -w0; echo; echo the end')
talk_after_events() { eventually listed 'length == 1 and .[0].held_bytes > 10000' && : >gate; }
start_recording run "$target" --no-symbols -c config --ring 64K -- "${talk[@]}"
talk_after_events
await_recording run
numbered run.json 10000
same "$(stat -c %s run.out)" 4000009
lacks run.err dropped
id=$(kestrace record "$target" --no-symbols -c config --ring 64K --detach -- "${talk[@]}")
talk_after_events
eventually listed 'map(.state) == ["ended"]'
exits 0 '' kestrace attach "$target" "$id" -o run.kes
same "$(tail -n 1 out) $(($(stat -c %s out) + $(dropped err)))" 'the end 4000009'
same "$(kestrace info --json run.kes | jq .events)" 10000

claim "with no host, a standard error that nobody reads does not hold it up either"
rm -f finished
echo 'command { argv: "sh" argv: "-c" argv: "seq 100000; touch finished" }' >>config
kestraced --plugin-dir "$TOOLS/plugins" --state-dir state -c config -o own.kes 2>&1 | { eventually test -e finished </dev/null && cat >out; }
same "$(tail -n 1 out)" 100000
