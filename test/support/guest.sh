# shellcheck shell=bash
# For tests on a board, which boot.sh has started.
# shellcheck source=test/support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=test/support/architectures.sh
. "$root/test/support/architectures.sh"

share=${BOARD_DIR:?ctest sets this}/share
address=tcp://127.0.0.1:$(cat "$BOARD_DIR/port" 2>/dev/null || true)
board=("$address" --key-file "$share/key")
arch=$(arch_of_board "${BOARD:?ctest sets this}")
lseek=$(fact_of "$arch" lseek)
# Debian's name of the board's architecture, and the folder under build/ that has its programs.
board_arch=${BOARD%%-*}
board_build=${board_arch/amd64/host}
# Records the workload's seeks, and no other event.
seeks=(-e raw_syscalls/sys_enter -f "id == $lseek")
# For jq: the number that each of those seeks carries.
seek_numbers='map(select(.fields.args[0] == 77) | .fields.args[1])'
# The daemon's arguments for serving `board`.
listening='--listen tcp://0.0.0.0 --key-file /share/key --allow-run'
export board board_build listening seeks seek_numbers

# guest SCRIPT: runs on the board, in tracefs, with the functions of on_board.sh.
guest() {
	"$root/build_scripts/guest/board.sh" run "$BOARD_DIR" ". /opt/on_board.sh; $1"
}

# restart_daemon COMMAND...: resets the board and starts a daemon, so that no test depends on what another left.
restart_daemon() {
	guest "reset_board; serve $*"
}

# need_modules: puts the modules of test/guest/module into the board's /opt and into $share/opt, once for each boot.
need_modules() {
	[ ! -e "$share/opt/kes_alpha.ko" ] || return 0
	"$root/build_scripts/guest/modules.sh" "$BOARD" "$root/test/guest/module" "$share/opt"
	guest 'cp /share/opt/kes_*.ko /opt'
}

# has_graph_in_instances: function_graph need not take the top-level buffer, as from Linux 6.11.
has_graph_in_instances() {
	[[ $BOARD = arm64-16k || $BOARD = arm64-new || $BOARD = riscv64 ]]
}

# footprint: the KiB of anonymous memory that the daemon's processes have, and their number of descriptors.
footprint() {
	guest "for pid in \$(pidof kestraced); do cat /proc/\$pid/smaps_rollup; ls /proc/\$pid/fd; done" |
		awk '$1 == "Anonymous:" { kb += $2 } /^[0-9]+$/ { fds++ } END { print kb, fds }'
}

# grow_top_level_buffer: the kernel does that for good when any event is first enabled. A test that compares
# tracefs before and after a session calls this first.
grow_top_level_buffer() {
	guest 'echo 1 >events/oom/enable; echo 0 >events/oom/enable'
}

# has_arrived NAME FILTER: the jq FILTER is true of the array of events that the recording has so far.
has_arrived() {
	{ kestrace report --json "$1.kes" 2>/dev/null || [ $? = 3 ]; } | jq -se "$2" >/dev/null
}

# record_until FILTER ARGUMENT...: records run.kes, with no symbols, until the jq FILTER is true of its events.
record_until() {
	start_recording run "${board[@]}" --no-symbols "${@:2}"
	eventually has_arrived run "$1"
	stop_recording run
}

# has_symbol NAME SYMBOL: the recording has that kernel symbol by now.
has_symbol() {
	grep -qw "$2" <(kestrace symbols "$1.kes" 2>/dev/null)
}

# fails_to_start TEXT ARGUMENT...: the recording is refused with TEXT, and leaves no file.
fails_to_start() {
	exits 1 "$1" kestrace record "${board[@]}" --no-symbols -d 1ms -o refused.kes "${@:2}"
	[ ! -e refused.kes ] || fail "a recording that was refused left a file"
}

[ -n "${keeps_board_as_booted-}" ] || [ "${0##*/}" = boot.sh ] || [ "${0##*/}" = halt.sh ] || restart_daemon kestraced "$listening"
