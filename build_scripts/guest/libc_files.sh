#!/usr/bin/env bash
# Usage: libc_files.sh arm64|armhf|arm64-16k
#
# Prints a folder for --sysroot that holds a test board's libc and its debug files, which it fetches
# unless they are in the cache already.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"
# shellcheck source=build_scripts/lib/foreign.sh
. "$root/build_scripts/lib/foreign.sh"

if [ $# != 1 ]; then
	usage >&2
	exit 2
fi
folder=$("$root/build_scripts/guest/image.sh" "$1")/libc
if [ ! -d "$folder" ]; then
	rm -rf "$folder.new"
	foreign_update "${1%-16k}"
	foreign_unpack "${1%-16k}" "$folder.new" libc6-dbg
	(cd "$folder.new" && cpio --quiet -id '*/libc.so.6' '*/ld-linux*' <../initramfs)
	mv "$folder.new" "$folder"
fi
printf '%s\n' "$folder"
