#!/usr/bin/env bash
# Usage: chroot.sh SUITE ARCH COMMAND...
#
# Runs the command as root in a copy of this checkout, on another release or architecture of Debian. That system is
# made from this machine's mirror, and kept in the cache with all that commands install and build there. It has
# this machine's network, but none of its mounts, and its processes end with the command.
# Example: chroot.sh trixie amd64 build_scripts/demo.sh
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
# shellcheck source=build_scripts/lib/foreign.sh
. "$root/build_scripts/lib/foreign.sh"

if [ $# -lt 3 ] || [[ ! $1-$2 =~ ^[a-z]+-[a-z0-9]+$ ]]; then
	usage >&2
	exit 2
fi
foreign_suite=$1 arch=$2
shift 2

bootstrap() {
	local sources settings
	need_packages mmdebstrap arch-test
	mapfile -t sources < <(suite_sources | sort -u)
	[ ${#sources[@]} -gt 0 ] || die "apt knows no Debian mirror: run apt-get update"
	mapfile -t settings < <(apt-config dump | sed -nE 's/^Acquire::(https?::Proxy|Check-)/--aptopt=&/p')
	as_root rm -rf "$1"
	quietly as_root unshare --mount mmdebstrap --mode=root --variant=apt --format=directory "--arch=$arch" \
		--dpkgopt=force-unsafe-io "${settings[@]}" "$foreign_suite" "$1" "${sources[@]}" </dev/null
}

# enter SYSTEM COMMAND...: this runs as root, in namespaces of its own.
enter() {
	mount --bind "$1" "$1"
	mount -t proc proc "$1/proc"
	mount -t sysfs -o ro sysfs "$1/sys"
	mount -t devpts -o ptmxmode=666 devpts "$1/dev/pts"
	mount -t tmpfs tmpfs "$1/dev/shm"
	mount -t tmpfs tmpfs "$1/tmp"
	chroot "$1" env -i -C /root/kestrace HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin \
		NODE_EXTRA_CA_CERTS=/etc/outer-certificates.crt "${@:2}"
}

run() {
	local personality=()
	[ "$arch" != i386 ] || personality=(linux32)
	# Files are compared by content and get the time of the copy, so a build there is right after any checkout's.
	as_root rsync --recursive --links --perms --checksum --delete --exclude=/build --exclude=/.git \
		"$root/" "$system/root/kestrace"
	as_root cp /etc/hosts /etc/resolv.conf "$system/etc"
	# npm trusts what this machine does, which may include a proxy.
	as_root cp /etc/ssl/certs/ca-certificates.crt "$system/etc/outer-certificates.crt"
	as_root "${personality[@]}" unshare --mount --pid --kill-child \
		bash -ec "$(declare -f enter); enter \"\$@\"; exit" - "$system" "$@"
}

need_packages rsync ca-certificates
system=$(cached "$cache/chroot-$foreign_suite-$arch" bootstrap)
locked "$system" run "$@"
