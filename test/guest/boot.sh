#!/usr/bin/env bash
# Puts the programs for a board into its shared folder, and boots it.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

arch=${BOARD%-16k}
[ "$arch" != amd64 ] || arch=host
"$root/build_scripts/guest/board.sh" stop "$BOARD_DIR"
rm -rf "$share"
mkdir -p "$share/opt"
cp -r "$root/build/$arch"/{bin,lib} "$root/build/obj/$arch/test"/{unit,tools/plugins} \
	"$root/test/guest/on_board.sh" "$share/opt"
cp "$root/build/obj/$arch/test/tools"/{workload,relay} "$share/opt/bin"
"$root/build_scripts/guest/modules.sh" "$BOARD" "$root/test/guest/module" "$share/opt"
kestrace keygen "$share/key"
"$root/build_scripts/guest/board.sh" start "$BOARD_DIR" "$BOARD" 1500
guest 'insmod /modules/loop.ko; uname -a'
