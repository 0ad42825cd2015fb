#!/usr/bin/env bash
# Usage: debug_files.sh arm64|armhf|arm64-16k
#
# Fetches the vmlinux of a test board, and the debug files of its spare modules, unless they are in
# the cache already, and prints their folder. The download is 600 to 900 MB; about 350 MB is kept.
set -euo pipefail
# shellcheck source=build_scripts/lib/board_files.sh
. "$(dirname "$0")/../lib/board_files.sh"

release=$(find "$image/headers/usr/src" -maxdepth 1 -name 'linux-headers-*' ! -name '*-common' -printf '%f\n')
release=${release#linux-headers-}
folder=$cache/debug-$release

if [ ! -d "$folder" ]; then
	say "downloading linux-image-$release-dbg into $folder"
	rm -rf "$folder.new"
	mkdir -p "$folder.new"
	foreign_update "$arch"
	(cd "$folder.new" && quietly foreign_apt "$arch" apt-get download "linux-image-$release-dbg")
	dpkg-deb --fsys-tarfile "$folder.new"/*.deb |
		tar -x -C "$folder.new" --wildcards '*/boot/vmlinux-*' '*/loop.ko' '*/dummy.ko'
	rm "$folder.new"/*.deb
	ln -s "usr/lib/debug/boot/vmlinux-$release" "$folder.new/vmlinux"
	mv "$folder.new" "$folder"
fi
printf '%s\n' "$folder"
