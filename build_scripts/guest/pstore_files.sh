#!/usr/bin/env bash
# Usage: pstore_files.sh BOARD
#
# Prints the name of a folder with the modules that ramoops needs on a test board, as far as its kernel has them as
# modules. It fetches those unless they are in the cache already.
set -euo pipefail
# shellcheck source=build_scripts/lib/board_files.sh
. "$(dirname "$0")/../lib/board_files.sh"

download_modules() {
	local foreign_suite=$kernel_suite release parts path
	release=$(<"$image/release")
	foreign_update "$arch"
	mapfile -t parts < <(foreign_depends "$arch" "linux-image-$release" | grep -F -- "-$release")
	foreign_unpack "$arch" "$1/kernel" "linux-image-$release" "${parts[@]}"
	find "$1/kernel" -name 'ramoops.ko*' -o -name 'reed_solomon.ko*' | while read -r path; do
		xz -dcf "$path" >"$1/$(basename "$path" .xz)"
	done
	rm -r "$1/kernel"
}

cached "$image/pstore" download_modules
