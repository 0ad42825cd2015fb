#!/usr/bin/env bash
# `top`: into a pipe, and on a terminal, which tmux stands in for.
# shellcheck disable=SC2016 # jq and the terminal's shell have their own "$"
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

claim "it starts nothing without a target, or when the device would send nothing"
exits 2 'name the target' kestrace top
exits 2 'name the target' kestrace top --cpu -- sleep 1
exits 2 'write tcp://HOST' kestrace top board
exits 2 'a ring (--ring, --persist) stays on the device' kestrace top unix:none --ring 1M
exits 2 'a detached session stays on the device' kestrace top unix:none --detach
exits 2 'name a file' kestrace top unix:none -o -
exits 2 'from 100ms to 1m' kestrace top unix:none --interval 1ms

kestrace keygen key
start_daemon --listen tcp://127.0.0.1:0 --key-file key --allow-run
plugin counter count 10000 >config
flags=(--key-file key --no-symbols -c config --interval 100ms)

claim "screens come while the session runs, one interval after another, and hold each event once"
kestrace top "$target" "${flags[@]}" --json -o run.kes >screens 2>err &
top=$!
has_counted() { jq -se 'length > 5 and (map(.events) | add) == 10000' screens >/dev/null 2>&1; }
eventually has_counted
kill -INT $top
wait $top
has err 'wrote run.kes'
holds screens '(map(.events) | add) == 10000 and (.[:-1] | all(.duration_ns == 1e8))'
holds screens '[.[:-1], .[1:]] | transpose | all(.[1].from_ns == .[0].to_ns + 1)'
same "$(kestrace info --json run.kes | jq -c '[.complete, .events]')" '[true,10000]'

claim "the last screen since the start is the summary of the capture"
kestrace top "$target" "${flags[@]}" --json --since-start -d 300ms -o run.kes >screens 2>err
same "$(tail -n 1 screens | jq -c .)" "$(kestrace summary --json run.kes | jq -c .)"

claim "without -o it keeps nothing; a command's output stays out of the screens, and its failure counts"
exits 4 'kept no capture' kestrace top "$target" "${flags[@]}" -- sh -c 'echo said; exit 7'
has err said
lacks out said
has out 'Other events'
lacks out $'\033'
[ ! -e capture.kes ] || fail "it left a capture"

claim "a reader that goes away ends the session, and a full disk fails it"
kestrace top "$target" "${flags[@]}" 2>err | head -n 1 >out
has out ' ms from '
top_to_full_disk() { kestrace top "$target" "${flags[@]}" >/dev/full; }
exits 1 'No space left' top_to_full_disk

terminal() { tmux -S "$PWD/terminal" -f /dev/null "$@"; }
tmux -S "$PWD/terminal" -f /dev/null -D &
eventually test -S terminal
terminal new-session -d -x 100 -y 30 "PATH=$(printf %q "$PATH") HISTFILE=/dev/null PS1='ready> ' exec bash --norc"
press() { terminal send-keys "$@"; }
is_shown() { terminal capture-pane -p >screen && grep -qE -- "$1" screen; }
has_row() { terminal capture-pane -p | sed -n "$1p" | grep -qE -- "$2"; }
# start_top TARGET [ARGUMENT...]
start_top() {
	press "clear; sh -c 'echo \$\$ >pid; exec \"\$@\"' sh kestrace top $1 ${flags[*]} ${*:2}" Enter
	eventually has_row 1 'kestrace top \| recording'
	eventually has_row 2 ' 100 ms from '
}
# is_restored [STATUS]: the shell has its screen and its modes back, and the last command ended so.
is_restored() {
	eventually is_shown '^ready>'
	rm -f status
	press 'echo $? >result; stty -g >modes; mv result status' Enter
	eventually test -e status
	same "$(cat status)" "$1"
	same_files modes modes-before
	same "$(terminal display-message -p '#{alternate_on} #{cursor_flag} #{wrap_flag}')" '0 1 1'
}
eventually is_shown '^ready>'
press 'ulimit -c 0; stty -g >modes-before' Enter

claim "on a terminal: the interval, all since the start, and one table by itself"
start_top "$target"
has_row 1 'recording \| last interval \| Overview'
press s
eventually is_shown ', 10000 events'
press Tab
eventually has_row 1 'since the start \| Other events'
has_row 30 'q quit'

claim "it follows the terminal's size"
terminal resize-window -x 70 -y 12
eventually has_row 12 'q quit'
terminal resize-window -x 100 -y 30
eventually has_row 30 'q quit'

claim "Ctrl-Z gives the terminal back, and fg takes it again"
press C-z
is_restored 148
press fg Enter
eventually has_row 1 'kestrace top'

claim "a paused screen stays, and is what q leaves behind"
press Space
eventually is_shown 'Space go on'
has screen PAUSED
paused=$(grep ' from ' screen)
press '?'
eventually is_shown 'pause the screen'
press q
is_restored 0
is_shown 'kept no capture'
has screen "$paused"

claim "what a command writes is kept for afterwards, and the end shows the whole session"
mkfifo go
start_top "$target" "-- sh -c 'echo said; cat $PWD/go'"
eventually has_row 29 '^said$'
: >go
is_restored 0
is_shown '^said$'
has screen ', 10000 events'

claim "a signal that kills it leaves the terminal usable"
start_top "$target"
kill -QUIT "$(cat pid)"
is_restored 131

claim "a dropped link is shown, and q then gives up"
start_relay "$target" 0 0
start_top "$relayed"
kill "$relay"
eventually is_shown 'the device last answered [0-9]+ s ago'
has_row 1 '\| reconnecting \|'
press q
is_restored 3
is_shown 'the capture lacks'
