# shellcheck shell=bash
# For tests of heap profiles on a board.
# shellcheck source=test/support/own_lines.sh
. "$(dirname "${BASH_SOURCE[0]}")/own_lines.sh"

hook=/opt/lib/kestrace/libkestrace-heap.so
export hook

# need_extras: the board gets heaptrack, jemalloc, the C++ library and musl, once for each boot.
need_extras() {
	[ ! -e "$share/heap.tar" ] || return 0
	cp "$("$root/build_scripts/guest/heap_files.sh" "$BOARD")" "$share/heap.tar"
	guest 'tar -xf /share/heap.tar -C /'
}

has_musl() {
	[[ $board_arch = arm64 || $board_arch = armhf ]]
}

# put_musl_program NAME ARGUMENT...: as put_program.
put_musl_program() {
	need_extras
	"$("$root/build_scripts/guest/musl_sdk.sh" "$board_arch" --compiler)/cc" -O2 -g -Wl,--build-id "${@:2}" -o "debug/$1"
	put_stripped "$1" "$arch"
}

# solve_command ARGUMENT...: as `solve`, without the kernel's symbols.
solve_command() {
	exits 0 '' kestrace record "${board[@]}" --no-symbols -o run.kes "${debug[@]}" "$@"
	mv out printed
	summarize
}

# start_stopped SCRIPT: starts a program that stops itself, and sets `pid`. What it prints goes to the board's /tmp/printed.
start_stopped() {
	pid=$(guest "rm -f /tmp/printed; $1 >/tmp/printed & until_true is_stopped \$!; echo \$!")
	export pid
}

# solve_running ARGUMENT...: as `solve`, for that process.
solve_running() {
	start_recording run "${board[@]}" --no-symbols --pid "$pid" "${debug[@]}" "$@"
	guest "release $pid; cat /tmp/printed" >printed
	stop_recording run
	summarize
}

# has_ring PID: the process has a ring mapped, beside its control page.
has_ring() {
	[ "$(guest "grep -c -e 'rw-s.*/dev/zero' -e memfd:kestrace /proc/$1/maps || true")" -gt 1 ]
}
