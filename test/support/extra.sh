# shellcheck shell=bash
# For tests on recordings that are not in the repository.
data=
[ -z "${KESTRACE_EXTRA_DATA-}" ] || data=$(realpath "$KESTRACE_EXTRA_DATA")
# shellcheck source=test/support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
[ -d "$data" ] || skip "KESTRACE_EXTRA_DATA does not name a folder of recordings"

# Unpacks each board's recordings into a folder of its name, and its formats into BOARD/tracefs.
unpack_boards() {
	local archive
	for archive in "$data"/boards/*.tar.xz; do
		tar xf "$archive"
	done
	for archive in */tracefs.tar; do
		mkdir "${archive%.tar}"
		tar xf "$archive" -C "${archive%.tar}"
	done
}
