# shellcheck shell=bash
# For tests on a board, which boot.sh has started.
# shellcheck source=test/support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

share=${BOARD_DIR:?ctest sets this}/share
address=tcp://127.0.0.1:$(cat "$BOARD_DIR/port" 2>/dev/null || true)
board=("$address" --key-file "$share/key")
case ${BOARD:?ctest sets this} in
armhf) lseek=19 ;;
amd64) lseek=8 ;;
*) lseek=62 ;;
esac
# Records the workload's seeks, and no other event.
seeks=(-e raw_syscalls/sys_enter -f "id == $lseek")
# For jq: the number that each of those seeks carries.
seek_numbers='map(select(.fields.args[0] == 77) | .fields.args[1])'
export board seeks seek_numbers

# guest SCRIPT: runs on the board, in tracefs, with the functions of on_board.sh.
guest() {
	"$root/build_scripts/guest/board.sh" run "$BOARD_DIR" ". /opt/on_board.sh; $1"
}

# restart_daemon COMMAND...: afresh, so that no test depends on what another left.
restart_daemon() {
	guest "reset_board; serve $*"
}

# footprint: the KiB that the daemon's processes have written to, and their descriptors.
footprint() {
	guest "for pid in \$(pidof kestraced); do cat /proc/\$pid/smaps_rollup; ls /proc/\$pid/fd; done" |
		awk '$1 == "Anonymous:" { kb += $2 } /^[0-9]+$/ { fds++ } END { print kb, fds }'
}

# fails_to_start TEXT ARGUMENT...: the recording is refused with TEXT, and leaves no file.
fails_to_start() {
	exits 1 "$1" kestrace record "${board[@]}" -d 1ms -o refused.kes "${@:2}"
	[ ! -e refused.kes ] || fail "a recording that was refused left a file"
}

[ "${0##*/}" = boot.sh ] || [ "${0##*/}" = halt.sh ] ||
	restart_daemon kestraced --listen tcp://0.0.0.0 --key-file /share/key
