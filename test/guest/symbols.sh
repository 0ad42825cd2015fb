#!/usr/bin/env bash
# The symbols in a capture are those of the board's /proc/kallsyms.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

claim "they equal what awk and sort derive, modules included"
kestrace record "${board[@]}" -d 1ms -o plain.kes
guest 'cat /proc/kallsyms >/share/kallsyms'
expected_symbols <"$share/kallsyms" >expected
has expected $'\t[virtio_net]'
kestrace symbols plain.kes >got
same_files got expected

claim "the board's first session has not left the top-level buffer at its boot-time size"
size=$(guest 'cat buffer_size_kb' | sed 's/.*expanded: \(.*\))/\1/')
((size >= 1408)) || fail "other tracers now get $size KiB"

claim "hidden addresses give a warning with the cure, and the events are recorded"
guest 'echo 2 >/proc/sys/kernel/kptr_restrict'
exits 0 'kernel.kptr_restrict is 2: record with --lift-kptr-restrict' \
	kestrace record "${board[@]}" -d 300ms -o hidden.kes
kestrace info --json hidden.kes >info.json
holds info.json '.[0] | .events > 0 and .symbols == 0 and .complete and (.warnings | length) == 1'
exits 1 'has no kernel symbols' kestrace symbols hidden.kes

claim "the restriction is lifted on request, and restored"
kestrace record "${board[@]}" -d 1ms --lift-kptr-restrict -o lifted.kes
kestrace symbols lifted.kes | without_temporary_pages >got
without_temporary_pages <expected >lasting
same_files got lasting
same "$(guest 'cat /proc/sys/kernel/kptr_restrict')" 2
