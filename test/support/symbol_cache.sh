# shellcheck shell=bash
# For tests of the host's cache of kernel symbols.
# shellcheck source=test/support/guest.sh
declare -F guest >/dev/null || . "$(dirname "${BASH_SOURCE[0]}")/guest.sh"

# sent_bytes CAPTURE: the size of the symbols that the device has sent itself. They are the STATE of source 1 whose key
# is a table's number.
sent_bytes() {
	local offset header total=0 size
	size=$(stat -c %s "$1")
	for ((offset = 16; offset < size; offset += 64 + header[2])); do
		read -ra header < <(od -An -w64 -tu4 --endian=little -j $offset -N64 "$1")
		((header[1] >> 16 != 1 || header[12] > 1000)) || total=$((total + header[2]))
	done
	echo $total
}

# has_all_symbols CAPTURE: on a machine with no cache, it has those that awk and sort derive from the board's kallsyms.
has_all_symbols() {
	[ -s expected ] || guest 'cat /proc/kallsyms >/share/kallsyms'
	[ -s expected ] || expected_symbols <"$share/kallsyms" | without_temporary_pages >expected
	KESTRACE_CACHE=/dev/null kestrace symbols "$1" | without_temporary_pages >got
	same_files got expected
}

# change_kernel SCRIPT: runs what changes the board's kallsyms.
change_kernel() {
	guest "$1"
	rm -f expected
}

# records_and_sends all|some|none [ARGUMENT...]: run.kes has every symbol, and the device has sent so many of them.
records_and_sends() {
	exits 0 '' kestrace record "${board[@]}" -e oom -d 1ms -o run.kes "${@:2}"
	lacks err 'no names'
	has_all_symbols run.kes
	local bytes sent=none
	bytes=$(sent_bytes run.kes)
	((bytes == 0)) || sent=some
	((bytes < 200000)) || sent=all
	same $sent "$1"
}

# session_id: that of the board's one session.
session_id() {
	kestrace sessions "${board[@]}" --json | jq -r .id
}

# attach_elsewhere NAME: a host with no cache stops the board's one session, and fetches it into NAME.kes.
attach_elsewhere() {
	exits 0 '' env KESTRACE_CACHE=/dev/null kestrace attach "${board[@]}" "$(session_id)" --stop -o "$1.kes"
	has_all_symbols "$1.kes"
}
