#!/usr/bin/env bash
# A board with only busybox and dropbear: no scp, no kestraced, a read-only root, and a noexec /tmp.
# shellcheck source=test/support/ssh_board.sh
. "$(dirname "$0")/../support/ssh_board.sh"

claim "the agent is copied to where it can run, and a command is recorded"
exits 0 "to the device's /run" kestrace record ssh://root@board -o run.kes "${seeks[@]}" -- workload count 10000
has err 'Authorized use only'
has err 'the command exited with status 0'
kestrace report --json run.kes >run.json
holds run.json "$seek_numbers == [range(10000)]"
kestrace symbols run.kes >names
has names ' T vfs_read'

claim "it is kept for next time, and the session outlives its ssh"
start_recording run ssh://root@board --no-symbols "${seeks[@]}"
lacks run.err copying
pkill -KILL -P "${recorders[run]}" -x ssh
guest 'workload count 10000'
eventually grep -q reconnected run.err
stop_recording run
holds run.json "$seek_numbers == [range(10000)]"

claim "a user who is not root needs --sudo, and gets by with it"
exits 1 'run it as root' kestrace record ssh://trusted@board --no-symbols -d 1ms -o run.kes
exits 0 '' kestrace record ssh://trusted@board --sudo --no-symbols -e sched_process_exec -o run.kes -- id -u
same "$(cat out)" 0
exits 1 'no terminal to ask on' setsid -w kestrace list ssh://asked@board --sudo

claim "sudo's password is asked for on the terminal, and not shown"
: >terminal.log
{ eventually grep -q 'password on asked@board' terminal.log && echo sesame && eventually grep -q kallsyms terminal.log; } |
	script -qefc 'kestrace list ssh://asked@board --sudo source' terminal.log >/dev/null
lacks terminal.log sesame

claim "an installed daemon is used, and one for another machine is named"
guest 'rm -r /tmp/bare/run/.kestrace-agent-0; cp /opt/bin/kestraced-static /tmp/bare/bin'
exits 0 '' kestrace list ssh://root@board source
lacks err copying
if [ "$board_arch" = arm64 ]; then other=mipsel; else other=arm64; fi
exits 1 'the device cannot run' kestrace list ssh://root@board --agent "$root/build/$other/bin/kestraced-static"

claim "one of another protocol is passed over, and the host's own is copied"
printf '#!/bin/sh\necho 1\n' >"$share/other-protocol"
guest 'rm /tmp/bare/bin/kestraced-static; cp /share/other-protocol /tmp/bare/bin/kestraced; chmod +x /tmp/bare/bin/kestraced'
exits 0 'copying kestraced' kestrace list ssh://root@board source
has out ftrace

claim "a login that fails shows ssh's own words"
exits 1 'Permission denied' kestrace list ssh://stranger@board
guest 'until_true none_named kestraced; ls instances' >left
empty "$(cat left)"
