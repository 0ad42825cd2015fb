#!/usr/bin/env bash
# `view TARGET`: what the server says of a session while it records, and afterwards.
# shellcheck source=test/support/viewer.sh
. "$(dirname "$0")/../support/viewer.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

claim "only a word that is plainly a target starts a session"
exits 2 'or the target to record' kestrace view
exits 2 'so it needs a target' kestrace view --cpu -d 1s
exits 1 'there is no file board; a target is written ssh://' kestrace view board
exits 1 'there is no file sleep' kestrace view -- sleep unix:none
exits 2 'so it needs a target' kestrace view "$root/test/data/v1-armhf.kes" -e sched
exits 2 'unexpected argument' kestrace view "$root/test/data/v1-armhf.kes" unix:none
exits 2 'goes with a file' kestrace view unix:none --from 1
exits 2 'stays on the device' kestrace view unix:none --ring 1M
exits 2 'needs a plain file' kestrace view unix:none -o /dev/null

start_daemon --listen "unix:$PWD/socket" --allow-run
plugin counter count 10000 >config

# view_session TARGET [ARGUMENT...]
view_session() {
	: >address.txt
	kestrace view --no-browser "$1" --no-symbols -c config "${@:2}" >address.txt 2>server.err &
	server=$!
	eventually has_address
	address=$(cat address.txt)
}
# Each takes a REQUEST and a FILTER. The first is for polling.
answers() { has_answer "$1" && jq -e "$2" answer >/dev/null; }
says() {
	ask "$1"
	holds answer ".[0] | $2"
}

claim "a session that is refused shows no page, and leaves an older capture alone"
echo old >run.kes
plugin absent >refused
exits 1 absent kestrace view --no-browser "$target" --no-symbols -c refused -o run.kes
empty "$(cat out)"
same "$(cat run.kes)" old

claim "the events, their track and their tables are there while the session runs"
view_session "$target" -o run.kes
eventually answers state '.live.phase == "recording" and .captures[0].events == 10000'
holds answer '.[0] | .live.file == "run.kes" and (.captures[0] | .incomplete == [] and (.is_indexed | not))'
end=$(jq '.captures[0].end' answer)
ask tracks
says "items?from=0&to=$end&step=$end&tracks=$(jq -r '[.tracks[].id] | join(",")' answer)" '[.lanes[].count[]] | add == 10000'
says 'events?from=0&count=3' '.events | length == 3'
says summary '(.heading[0] | endswith("10000 events")) and any(.notes[]; . == "Lost: nothing")'

claim "time goes on where nothing happens"
eventually answers state ".captures[0].end > $end"

claim "the first Ctrl-C saves the capture, and the page is served until the second"
kill -INT $server
eventually grep -q 'serving the page' server.err
has server.err 'wrote run.kes'
says state '.live.phase == "ended" and .captures[0].is_indexed'
same "$(kestrace info --json run.kes | jq -c '[.complete, .events]')" '[true,10000]'

claim "the page keeps to that capture when another takes its name, and says so when it is overwritten"
mv run.kes moved.kes
cp "$root/test/data/v1-armhf.kes" run.kes
says summary '.heading[0] | endswith("10000 events")'
cat run.kes >moved.kes
says 'summary?top=3' '.error | contains("overwritten")'
kill -INT $server
wait $server

claim "the command's end is told, and gives the status; an export is written too"
view_session "$target" -o run.pftrace -- sh -c 'exit 7'
eventually grep -q 'serving the page' server.err
says state '.live | .phase == "ended" and .message == "the command exited with status 7" and .file == "run-2.kes"'
test -s run.pftrace
kill -INT $server
exits 4 '' wait $server

claim "SIGTERM ends both the session and the page"
view_session "$target"
stop_serving
same "$(kestrace info --json capture.kes | jq .complete)" true

claim "a link that drops is shown, and so is one that came back"
open_link() {
	rm -f link
	relay "unix:$PWD/link" "$target" 0 0 >relay.out &
	relay=$!
	eventually test -s relay.out
}
open_link
view_session "unix:$PWD/link" -o run.kes
eventually answers state '.captures[0].events == 10000'
kill "$relay"
eventually answers state '.live | .phase == "reconnecting" and (.message | contains("the device last answered"))'
open_link
eventually answers state '.live | .phase == "recording" and .message == "the link dropped once, and came back"'

claim "a session that is given up has failed, and its capture is cut short"
kill "$relay"
eventually answers state '.live.phase == "reconnecting"'
says summary 'any(.notes[]; . == "Lost: nothing")'
kill -INT $server
eventually grep -q 'serving the page' server.err
says state '.live.phase == "failed" and .live.message != "" and (.captures[0].incomplete[0] | contains("cut short"))'
says summary 'any(.notes[]; contains("incomplete"))'
kill -INT $server
exits 3 '' wait $server
