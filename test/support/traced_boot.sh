# shellcheck shell=bash
# For tests that boot a board of their own, with tracing. What they put into the folder `rootfs` is added to its initramfs.
# shellcheck disable=SC2016 # jq has its own "$"
keeps_board_as_booted=yes
# shellcheck source=test/support/guest.sh
. "$(dirname "${BASH_SOURCE[0]}")/guest.sh"

trap '"$root/build_scripts/guest/board.sh" stop "$BOARD_DIR"; finish' EXIT
mkdir -p rootfs/etc/init.d

# script PATH LINE...: a shell script in rootfs.
script() {
	printf '%s\n' '#!/bin/sh' "${@:2}" >"rootfs$1"
	chmod +x "rootfs$1"
}

# The first lines of an init. The board's own /init comes last, and serves `guest`.
prepare='/bin/busybox --install -s /bin; export PATH=/bin; mount -t devtmpfs dev /dev; mount -t tracefs tracefs /tmp; exec 3>/tmp/trace_marker; umount -l /tmp'
export prepare

# boot_with KERNEL_ARGUMENT...
boot_with() {
	local image
	image=$("$root/build_scripts/guest/image.sh" "$BOARD")
	{
		cat "$image/initramfs"
		(cd rootfs && find . -mindepth 1 | cpio --quiet -o -H newc -R 0:0 | gzip -1)
	} >initramfs
	MORE_BOARD_OPTIONS="-initrd $scratch/initramfs" MORE_BOARD_ARGUMENTS="$*" bash "$root/test/guest/boot.sh"
	board=("tcp://127.0.0.1:$(<"$BOARD_DIR/port")" --key-file "$share/key")
}

# path_names FILE: from `path --json`, each initcall and init script that has 200 ms or more of the path, in order.
path_names() {
	jq -r '.steps | map({ ns, from_ns, name: (.initcall // ([.argv[0]?, .started_by[]?] | map(select(test("/S[0-9]|service"))?) | first)) })
		| map(select(.name)) | group_by(.name) | map(select(map(.ns) | add >= 2e8)) | sort_by(.[0].from_ns) | .[][0].name' "$1"
}

# is_whole_path FILE CAPTURE: its steps start at the capture's first event, follow on from each other, and are all known.
is_whole_path() {
	local first
	first=$(kestrace report --json -e initcall,irq "$2" 2>/dev/null | jq -s '.[0].ts')
	holds "$1" '.[0] | .from_ns == $first and (.steps | map(.ns) | add) == .ns and all(.steps[]; .state != "unknown")' --argjson first "$first"
}
