#!/usr/bin/env bash
# Sessions over a Unix socket, with real plugins that behave and misbehave.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

start_daemon --listen "unix:$PWD/socket"
record=(kestrace record "$target" --no-symbols -c config)
setting=(setting "$PWD/setting")

claim "a plugin of another ABI version is refused by name, and the others serve"
has daemon.log 'wrong_abi.so: it has plugin ABI version 99, and this daemon has 1'
same "$(stat -c %a socket)" 600
plugin counter count 10000 >config
"${record[@]}" -d 50ms -o run.kes
kestrace report --json run.kes >events
numbered events 10000

claim "with no -o, no earlier capture is replaced"
"${record[@]}" -d 1ms
"${record[@]}" -d 1ms
ls capture.kes capture-2.kes

claim "a start fails with the source's own words, and its changes are undone"
{ plugin counter count 1 && plugin faulty fault refuse "${setting[@]}"; } >config
exits 1 'start faulty: the sensor is unplugged' "${record[@]}" -o refused.kes
same "$(cat setting)" 'as found'
[ ! -e refused.kes ] || fail "a failed start left a file"
plugin thermal >config
exits 1 'no source "thermal" (it has counter, faulty)' "${record[@]}"

claim "a source that crashes ends alone, is undone, and the capture says so"
{ plugin counter count 30000 && plugin faulty fault crash "${setting[@]}"; } >config
start_recording run "$target" --no-symbols -c config
eventually grep -q 'the source faulty ended early: its process died of signal 9' run.err
same "$(cat setting)" 'as found'
stop_recording run 3
numbered run.json 30000
exits 3 'ended early' kestrace info --json run.kes
holds out '.[0].complete == false'

claim "one that hangs is killed"
{ echo 'source_timeout_ms: 3000' && plugin faulty fault hang "${setting[@]}"; } >config
exits 3 'killed after 3000 ms of silence' "${record[@]}" -d 1ms -o run.kes
same "$(cat setting)" 'as found'

claim "one that hangs while it runs ends alone, and one that is only quiet does not"
{ echo 'source_timeout_ms: 3000' && plugin faulty; } >config
start_recording quiet "$target" --no-symbols -c config
{ echo 'source_timeout_ms: 3000' && plugin counter count 30000 && plugin faulty fault freeze "${setting[@]}"; } >config
start_recording run "$target" --no-symbols -c config
eventually grep -q 'the source faulty ended early: it was killed after 3000 ms of silence' run.err
same "$(cat setting)" 'as found'
stop_recording run 3
numbered run.json 30000
exits 3 'faulty ended early' kestrace info run.kes
stop_recording quiet

claim "a global setting has one claimant at a time, and a warning stays text"
plugin faulty fault warn "${setting[@]}" >config
start_recording run "$target" --no-symbols -c config
exits 1 'another session has the setting' "${record[@]}" -o refused.kes
same "$(cat setting)" changed
stop_recording run
has run.err 'warning: mind the \x1b[2J gap'
same "$(cat setting)" 'as found'

claim "a session whose host never returns ends with its lease"
{ echo 'lease_ms: 300' && plugin faulty "${setting[@]}"; } >config
rm run.kes
start_recording run "$target" --no-symbols -c config
has_begun() { grep -q 'cut short' <(kestrace info run.kes 2>&1); }
eventually has_begun
kill -KILL "${recorders[run]}"
no_sessions() { [ "$(pgrep -cP "$daemon")" = 0 ]; }
eventually no_sessions
same "$(cat setting)" 'as found'
exits 3 'cut short' kestrace info run.kes

claim "a terminal shows progress"
plugin counter count 1000 >config
: >terminal.log
{ eventually grep -q ' s  1000 events, 0 lost, ' terminal.log && printf '\003' && eventually grep -q wrote terminal.log; } |
	script -qefc "exec ${record[*]} -o run.kes" terminal.log >/dev/null

claim "a pager that pauses stalls nothing, and later gets every event"
plugin counter count 50000 >config
capture_is_complete() { kestrace info paged.kes >/dev/null 2>&1; }
"${record[@]}" -d 1ms -o paged.kes --print | { eventually capture_is_complete </dev/null && wc -l >lines; }
same "$(cat lines)" 50000

claim "a capture is its owner's alone, also where it replaces a file"
chmod 644 paged.kes
"${record[@]}" -d 1ms -o paged.kes
same "$(stat -c %a paged.kes)" 600
plugin counter count 1000 >config

claim "a second Ctrl-C gives up on a source that will not stop"
{ plugin counter count 10 && plugin faulty fault hang; } >hanging
start_recording run "$target" --no-symbols -c hanging
gave_up() { kill -INT "${recorders[run]}" 2>/dev/null || true; grep -q 'gave up waiting' run.err; }
eventually gave_up
await_recording run 3
mapfile -t workers < <(pgrep -P "$(pgrep -d, -P "$daemon")")
kill -KILL "${workers[@]}" 2>/dev/null || true
eventually no_sessions

claim "a full disk ends the session"
exits 1 'No space left on device' "${record[@]}" -o /dev/full
eventually no_sessions

claim "a second daemon leaves the first one's socket alone"
exits 1 'already listens' kestraced --listen "$target" --plugin-dir "$TOOLS/plugins" --state-dir state

claim "a daemon that is told to exit first completes its sessions"
start_recording run "$target" --no-symbols -c config
kill "$daemon"
await_recording run
numbered run.json 1000
wait "$daemon"
same "$(ls state)" claim-setting

claim "a group may be let in"
start_daemon --listen "unix:$PWD/socket" --group "$(id -gn)"
same "$(stat -c '%a %g' socket)" "660 $(id -g)"
exits 1 'no group "no such"' kestraced --listen unix:other --group 'no such' --plugin-dir "$TOOLS/plugins" --state-dir state

claim "with no host, it records into a file"
{ echo 'duration_ms: 1' && plugin counter count 500 && plugin faulty fault warn; } >config
exits 0 'warning: mind the' kestraced --plugin-dir "$TOOLS/plugins" --state-dir state -c config -o own.kes
kestrace report --json own.kes >events
numbered events 500

claim "with its standard streams closed, it logs into no capture, and still finds its plugins"
alone=(kestraced --plugin-dir "$TOOLS/plugins" --state-dir state -c config)
"${alone[@]}" -o quiet.kes 2>&-
"${alone[@]}" -o closed.kes <&- >&- 2>&-
for file in quiet.kes closed.kes; do
	exits 0 '' kestrace report --json $file
	numbered out 500
done
without_output() { "$@" >&-; }
exits 3 'Bad file descriptor' without_output "${alone[@]}" -o -
exits 1 'needs standard input and output' without_output kestraced --stdio --state-dir state

claim "nor does kestrace mind a closed standard error"
kestrace record "exec:kestraced --stdio --plugin-dir '$TOOLS/plugins' --state-dir state" --no-symbols -c config \
	-o host.kes 2>&-
exits 0 '' kestrace report --json host.kes
numbered out 500
