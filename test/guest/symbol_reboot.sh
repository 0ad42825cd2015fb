#!/usr/bin/env bash
# After a reboot, KASLR has moved the kernel and its modules, and the cached symbols move with them.
# shellcheck source=test/support/resets.sh
. "$(dirname "$0")/../support/resets.sh"
# shellcheck source=test/support/symbol_cache.sh
. "$root/test/support/symbol_cache.sh"

records_and_sends all
mv expected first_boot
reset_unwarned
restart_daemon kestraced "$listening"
records_and_sends none
for name in vfs_read virtnet_poll; do
	[ "$(grep -w $name expected)" != "$(grep -w $name first_boot)" ] || fail "$name has not moved"
done
