#!/usr/bin/env bash
# ssh:// targets, with the real ssh and what a user's config may tell it.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"
# shellcheck source=test/support/listener.sh
. "$root/test/support/listener.sh"
# shellcheck source=test/support/ssh_server.sh
. "$root/test/support/ssh_server.sh"

cp ssh_config plain_config
# configure LINE...: they come before the plain config, and so win.
configure() {
	{ printf '%s\n' "$@" && cat plain_config; } >ssh_config
}
logins() { grep -c 'accepting connection' listener.log || true; }
lists() {
	exits 0 '' kestrace list ssh://board source
	has out counter
}
plugin counter count 1000 >config

claim "no setting for interactive logins is in the way"
configure 'RequestTTY force' 'EscapeChar ^J' 'RemoteCommand touch remote-ran' 'StdinNull yes' 'ForkAfterAuthentication yes' \
	'SessionType none' 'PermitLocalCommand yes' 'LocalCommand touch local-ran; echo "#kestrace: local"' \
	'ExitOnForwardFailure yes' "LocalForward 127.0.0.1:$port 127.0.0.1:$port" 'IgnoreUnknown UseKeychain' 'UseKeychain yes'
exits 0 '' kestrace record ssh://board --no-symbols -c config -d 1ms -o run.kes
kestrace report --json run.kes >events
numbered events 1000
empty "$(find . -name '*-ran')"

sharing=('ControlMaster auto' "ControlPath $PWD/master-%n")
ways=('ProxyJump none' 'ProxyJump jump1' "ProxyJump jump1,other@127.0.0.1:$port" 'ProxyJump jump2' 'ProxyCommand ssh -W %h:%p jump1')
hops=(1 2 3 3 2)
for i in "${!ways[@]}"; do
	claim "with ${ways[i]}, every hop is made, and none is offered to the user's other sessions"
	configure "${sharing[@]}" 'ControlPersist 20' 'Host board' "${ways[i]}" 'Host jump2' 'ProxyJump jump1'
	before=$(logins)
	lists
	same $(($(logins) - before)) "${hops[i]}"
	empty "$(find . -name 'master-*')"
done

claim "a connection of the user's that has died is not used, by a reconnect or its jump host"
configure "${sharing[@]}" 'Host board' 'ProxyJump jump1'
start_recording run ssh://board --no-symbols -c config
ssh -N jump1 &
jump=$!
eventually test -S master-jump1
ssh -N board &
direct=$!
eventually test -S master-board
trap 'kill -CONT $jump $direct 2>/dev/null; finish' EXIT
kill -STOP $jump $direct
kill -KILL "$(pgrep -P "${recorders[run]}" -x ssh)"
eventually grep -q reconnected run.err
stop_recording run
numbered run.json 1000
kill -CONT $jump $direct
ssh -O check board

claim "an ssh from before SessionType and RemoteCommand is given neither, nor is one from before -G"
configure
mkdir old
cat >old/ssh <<END
#!/bin/bash
newer='RemoteCommand|SessionType|StdinNull|ForkAfterAuthentication'
[[ ! \$* =~ \$newer|\$REFUSED ]] || { echo 'Bad configuration option' >&2; exit 255; }
[ "\$1" = -G ] || exec '$PWD/bin/ssh' "\$@"
'$PWD/bin/ssh' "\$@" | grep -viE "^(\$newer) "
END
chmod +x old/ssh
REFUSED=^$ PATH=$PWD/old:$PATH lists
REFUSED=^-G PATH=$PWD/old:$PATH lists

claim "of several boards, those whose logins ask a question take turns at the terminal"
configure 'BatchMode no' 'Host jump1' 'HostKeyAlias one' 'StrictHostKeyChecking ask' 'Host jump2' 'HostKeyAlias two' 'StrictHostKeyChecking ask'
has_asked() { [ "$(grep -cs 'Are you sure' terminal.log)" -ge "$1" ]; }
has_logins() { [ "$(logins)" -ge "$1" ]; }
before=$(logins)
{
	# One login of each that asks nothing, and the first that does.
	eventually has_logins $((before + 4))
	eventually has_asked 1
	same "$(grep -c 'Are you sure' terminal.log)" 1
	echo yes
	eventually has_asked 2
	echo yes
	eventually grep -qE 'jump2: (NOT|complete)' terminal.log
} | script -qefc 'kestrace record ssh://board ssh://jump1 ssh://jump2 --no-symbols -c config -d 1ms -o boards' terminal.log >/dev/null
same "$(echo boards/*)" 'boards/board.kes boards/jump1.kes boards/jump2.kes'
same "$(logins)" $((before + 5))
lacks terminal.log 'verification failed'
