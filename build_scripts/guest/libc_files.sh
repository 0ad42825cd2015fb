#!/usr/bin/env bash
# Usage: libc_files.sh arm64|armhf|arm64-16k
#
# Prints a folder for --sysroot that holds a test board's libc and its debug files, which it fetches
# unless they are in the cache already.
set -euo pipefail
# shellcheck source=build_scripts/lib/board_files.sh
. "$(dirname "$0")/../lib/board_files.sh"

folder=$image/libc
if [ ! -d "$folder" ]; then
	rm -rf "$folder.new"
	foreign_update "$arch"
	foreign_unpack "$arch" "$folder.new" libc6-dbg
	(cd "$folder.new" && cpio --quiet -id '*/libc.so.6' '*/ld-linux*' <../initramfs)
	mv "$folder.new" "$folder"
fi
printf '%s\n' "$folder"
