#!/usr/bin/env bash
# Usage: image.sh BOARD
#
# Makes a test board's kernel and initramfs from Debian's packages, unless they are in the cache already, and
# prints their folder.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/targets.sh
. "$(dirname "$0")/../lib/targets.sh"

if [ $# != 1 ] || [[ $1 = -* ]]; then
	usage >&2
	exit 2
fi
choose_board "$1"
boot_modules=(virtio_mmio virtio_net 9pnet_virtio 9p)
spare_modules=(dummy loop)
programs=(busybox-static trace-cmd)
case $arch in
amd64 | mipsel) boot_modules[0]=virtio_pci ;;
s390x) unset 'boot_modules[0]' ;;
esac
# The amd64 board also runs the host's programs, and the daemon under systemd.
[ "$arch" != amd64 ] || programs+=(libdw1 libcjson1 libcivetweb1 systemd)

# copy_modules KERNEL_FOLDER TARGET NAME...: copies modules with those they need, decompressed, and
# prints the file names in the order for loading.
copy_modules() {
	local release path name
	release=$(ls "$1/lib/modules")
	PATH=$PATH:/sbin modprobe -C /dev/null -d "$1" -S "$release" --show-depends -a "${@:3}" |
		awk '$1 == "insmod" && !seen[$0]++ { sub(/^insmod /, ""); sub(/ +$/, ""); print }' |
		while read -r path; do
			name=$(basename "$path" .xz)
			xz -dcf "$path" >"$2/$name"
			printf '%s\n' "$name"
		done
}

# unpack_kernel FOLDER
unpack_kernel() {
	local foreign_suite=$kernel_suite package parts release
	foreign_update "$arch"
	package=$(foreign_depends "$arch" "$kernel_package" | grep '^linux-image-') ||
		die "apt has no $kernel_package for $arch in $kernel_suite: enable Debian's main and security sources"
	release=${package#linux-image-}
	# Newer kernels come as several packages.
	mapfile -t parts < <(foreign_depends "$arch" "$package" | grep -F -- "-$release")
	foreign_unpack "$arch" "$1/kernel" "$package" "${parts[@]}"
	[ -d "$1/kernel/lib/modules" ] || ln -s usr/lib "$1/kernel/lib"
	keep_needed_modules "$1/kernel/lib/modules/$release"
	PATH=$PATH:/sbin quietly depmod -b "$1/kernel" "$release"
	cp "$(find "$1/kernel" -type f -name 'vmlinu[xz]*' ! -name '*.unsigned' -print -quit)" "$1/vmlinuz"
	echo "$release" >"$1/release"
}

# depmod would take a minute to decompress the thousands of drivers that no board loads.
keep_needed_modules() {
	find "$1/kernel" -name '*.ko*' -regextype posix-extended ! -regex \
		'.*/(virtio[^/]*|net/(9p|core)/.*|fs/(9p|netfs|fscache)/.*|drivers/(net|block)/[^/]*)' -delete
}

# unpack_programs FOLDER
unpack_programs() {
	local foreign_suite libraries closure name
	foreign_suite=$(suite_of "$arch")
	foreign_update "$arch"
	mapfile -t libraries < <(device_libraries "$arch")
	mapfile -t closure < <(foreign_closure "$arch" "${programs[@]}" "${libraries[@]}")
	foreign_unpack "$arch" "$1" "${closure[@]}"
	rm -rf "${1:?}"/usr/share "$1"/usr/lib/*/gconv
	for name in bin lib; do
		[ -e "$1/$name" ] || ln -s "usr/$name" "$1/$name"
	done
}

make_image() {
	local work=$1
	need_packages cpio kmod xz-utils
	unpack_kernel "$work"
	unpack_programs "$work/fs"
	mkdir -p "$work"/fs/{proc,sys,dev,run,tmp,opt,share,modules,etc}
	chmod 755 "$work/fs"
	chmod 1777 "$work/fs/tmp"
	printf 'root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' >"$work/fs/etc/passwd"
	printf 'root:x:0:\nnogroup:x:65534:\n' >"$work/fs/etc/group"
	ln -sf busybox "$work/fs/bin/sh"
	install -m 755 "$root/build_scripts/guest/init" "$work/fs/init"
	copy_modules "$work/kernel" "$work/fs/modules" "${boot_modules[@]}" >"$work/fs/modules/boot-order"
	copy_modules "$work/kernel" "$work/fs/modules" "${spare_modules[@]}" >/dev/null
	(cd "$work/fs" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs"
	rm -rf "$work/kernel" "$work/fs"
}

cached "$cache/board-$1-$(fingerprint "$(suite_of "$arch")" "$(cat "$0" "$root/build_scripts/guest/init")")" make_image
