#!/usr/bin/env bash
# Several boards at once. Each is a daemon on this machine, with test plugins only.
# shellcheck disable=SC2016 # jq and the boards' shells have their own "$"
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

# start_board NAME: it listens on NAME.sock, and runs its commands in the folder NAME.home.
start_board() {
	mkdir "$1.home"
	cd "$1.home"
	start_daemon --listen "unix:../$1.sock" --allow-run
	cd ..
}
for name in left right third; do start_board $name; done
pair=(unix:left.sock unix:right.sock)
plugin counter count 1000 >config
flags=(--no-symbols -c config)

# start_boards ARGUMENT...: records in the background, and sets `recorder`.
start_boards() {
	: >log
	kestrace record "${flags[@]}" "$@" >printed 2>log &
	recorder=$!
}
are_recording() { [ "$(grep -c '^kestrace: [^ ]*: recording' log)" = "$1" ]; }
ends_with() {
	local status=0
	wait $recorder || status=$?
	[ $status = "$1" ] || fail "line ${BASH_LINENO[0]}: status $status, not $1: $(cat log)"
}
is_whole() {
	exits 0 '' kestrace report --json "$1"
	numbered out 1000
}
fact() { kestrace info --json "$1" | jq -r "$2"; }
# A target that cannot be reached until the file `open` is there.
held="held=exec:touch asked; until [ -e open ]; do sleep 0.05; done; exec kestraced --stdio --plugin-dir '$TOOLS/plugins' --state-dir held-state"

claim "each board has a whole capture, named and labelled after it"
exits 0 'kestrace: right: complete' kestrace record "${flags[@]}" unix:left.sock -d 1ms other=unix:right.sock right=unix:third.sock -o all/
same "$(echo all/*)" 'all/left.kes all/other.kes all/right.kes'
for capture in all/*; do is_whole "$capture"; done
same "$(fact all/other.kes .config | grep -A 2 '^label' | xargs)" 'label { key: board value: other'
exits 0 '' kestrace record "${flags[@]}" "${pair[@]}" -d 1ms
exits 0 '' kestrace record "${flags[@]}" "${pair[@]}" -d 1ms
same "$(echo capture*/*)" 'capture-2/left.kes capture-2/right.kes capture/left.kes capture/right.kes'

claim "boards that would have one name, or none, are numbered"
exits 1 'NOT RECORDED' kestrace record "${flags[@]}" unix:a/x.sock unix:b/x exec:false 'unix:.y z' -o none
same "$(sed -n 's/^kestrace: \(.*\): NOT RECORDED$/\1/p' err | xargs)" 'x-1 x-2 board-3 y-z'
[ ! -e none ] || fail "an empty folder is left"
ln -s ../left.sock right.home/left.sock
exits 0 '' kestrace record "${flags[@]}" unix:left.sock unix:right.home/left.sock -d 1ms -o numbered
same "$(fact numbered/left-2.kes '.config | contains("label")')" false

claim "wrong usage is refused before any board is reached"
exits 2 'is named twice' kestrace record unix:x unix:x
exits 2 'two boards are called a' kestrace record a=unix:x a=unix:y
exits 2 'cannot name a board' kestrace record ../a=unix:x unix:y
exits 2 'needs --key-file' kestrace record unix:x tcp://127.0.0.1:1
exits 2 'go with an ssh:// target' kestrace record unix:x unix:y --sudo
exits 2 'after each target' kestrace record --key-file a unix:x --key-file b unix:y
exits 2 'is not a folder' kestrace record unix:x unix:y -o all/left.kes/
exits 2 '--json goes with one target' kestrace record unix:x unix:y --print --json
for output in - run.kes run.svg; do exits 2 'name a folder' kestrace record unix:x unix:y -o $output; done

claim "a key that is given once is for all, and otherwise for the target before it"
for name in a b; do
	kestrace keygen $name.key 2>/dev/null
	start_daemon --listen tcp://127.0.0.1:0 --key-file $name.key
	keyed+=("$name=$target" --key-file "$name.key")
done
exits 0 '' kestrace record "${flags[@]}" "${keyed[@]}" unix:left.sock -d 1ms -o keyed
exits 3 'a: NOT RECORDED' kestrace record "${flags[@]}" --key-file b.key "${keyed[0]}" "${keyed[3]}" -d 1ms -o keyed
has err 'keyed/a.kes is from an earlier recording'
has err 'b: complete'

claim "no board starts until all are connected, and one Ctrl-C stops them all"
set -m
start_boards "${pair[@]}" "$held" -o together
set +m
eventually test -e asked
eventually grep -qE 'held: still connecting|without it' log
# On a machine that has stood still for that long, the others were right to start.
grep -q 'without it' log || are_recording 0 || fail "one has started: $(cat log)"
touch open
eventually are_recording 3
# As from a terminal: to every process at once.
kill -INT -- -$recorder
ends_with 0
for capture in together/*; do is_whole "$capture"; done
rm open asked

claim "Ctrl-C before the start leaves nothing"
start_boards "$held" "${held/held=/other=} " -o never
eventually test -e asked
kill -TERM $recorder
ends_with 1
has log 'held: NOT RECORDED: interrupted before it began'
[ ! -e never ] || fail "the folder is left"

claim "what the commands write comes in whole lines, each after its board's name; one that fails gives status 4"
exits 4 'right: complete, but its command FAILED' kestrace record "${flags[@]}" "${pair[@]}" -o run -- \
	sh -c 'seq 20000; echo oh >&2; printf "no end"; [ "${PWD##*/}" = left.home ]'
has err 'left: oh'
for name in left right; do
	sed -n "s/^$name: //p" out >got
	{ seq 20000 && echo 'no end'; } >wanted
	same_files got wanted
done

claim "a board that dies does not end the others"
start_board doomed
start_boards unix:left.sock unix:doomed.sock unix:absent.sock -o some
eventually are_recording 2
eventually grep -q 'absent: connect' log
eventually test -s some/doomed.kes
kill -KILL "$(pgrep -P "$daemon")"
eventually grep -q 'doomed: wrote' log
target=unix:left.sock listed 'map(.state) == ["recording"]'
kill -INT $recorder
ends_with 3
same "$(tail -n 4 log | head -n 3 | xargs)" 'kestrace: left: complete kestrace: doomed: NOT COMPLETE kestrace: absent: NOT RECORDED'
is_whole some/left.kes

claim "one board's trigger saves every ring"
start_boards "${pair[@]}" --ring 64K -o rings
eventually are_recording 2
left_daemon=$(jobs -p | head -n 1)
kill -USR1 "$(pgrep -nP "$left_daemon")"
ends_with 0
same "$(fact rings/left.kes .trigger.cause)" 'SIGUSR1 on the device'
same "$(fact rings/right.kes .trigger.cause)" "another board's trigger"

claim "with --repeat each board has a folder of runs, and goes on when another's series ends"
exits 3 'right: NOT COMPLETE: its command FAILED' kestrace record "${flags[@]}" "${pair[@]}" unix:absent.sock --repeat 3 -o runs -- \
	sh -c '[ "${PWD##*/}" = left.home ] || mkdir once'
has err 'absent: NOT RECORDED'
same "$(echo runs/*/*.kes)" 'runs/left/run-1.kes runs/left/run-2.kes runs/left/run-3.kes runs/right/run-1.kes'

claim "detached sessions are listed by board"
exits 0 'left: recording, detached' kestrace record "${flags[@]}" "${pair[@]}" --detach
cp out ids
for name in left right; do
	exits 0 '' kestrace attach unix:$name.sock "$(sed -n "s/^$name: //p" ids)" --stop -o $name.kes
done

claim "-o with an export's ending keeps the captures beside it"
exits 0 'wrote both.pftrace: 2 captures' kestrace record "${flags[@]}" "${pair[@]}" -d 1ms -o both.pftrace
same "$(echo both/*)" 'both/left.kes both/right.kes'

! is_sanitized || { echo "SKIPPED: a late board: the sanitizers must be the first library that is loaded" && exit 0; }
claim "the others start without a board that takes too long, and it joins them later"
rm asked
LD_PRELOAD=$TOOLS/libshifted_clocks.so start_boards unix:left.sock "$held" -o late
eventually grep -qE 'held: still connecting' log
truncate -s 14 frozen
eventually grep -q 'held: not ready yet, so the others start without it' log
touch open
eventually are_recording 2
kill -INT $recorder
ends_with 0
