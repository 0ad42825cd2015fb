# shellcheck shell=bash
# For tests that reach a board by ssh alone, as ssh://USER@board. Its root is /tmp/bare: see bare_board.sh.
# shellcheck source=test/support/guest.sh
. "$(dirname "${BASH_SOURCE[0]}")/guest.sh"

cp "$("$root/build_scripts/guest/ssh_files.sh" "$BOARD")" "$share/ssh.tar"
ssh-keygen -q -t ed25519 -N '' -f identity
cp identity.pub "$root/test/guest/bare_board.sh" "$share"
# The user's own ssh, with a config that knows the board.
mkdir bin
printf '#!/bin/sh\nexec %s -F %s/ssh_config "$@"\n' "$(command -v ssh)" "$PWD" >bin/ssh
chmod +x bin/ssh
PATH=$PWD/bin:$PATH
cat >ssh_config <<END
HostName 127.0.0.1
Port ${address##*:}
IdentityFile $PWD/identity
IdentityAgent none
UserKnownHostsFile $PWD/known_hosts
StrictHostKeyChecking accept-new
BatchMode yes
RequestTTY force
END
guest 'reset_board; unshare -m sh -e /share/bare_board.sh'
trap 'guest "kill \$(cat /tmp/bare/run/dropbear.pid)"; finish' EXIT
