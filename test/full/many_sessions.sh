#!/usr/bin/env bash
# 200 sessions in a row leave no memory, descriptor, file or setting behind.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

is_alone() { [ "$(guest 'pidof kestraced | wc -w')" = 1 ]; }
kestrace record "${board[@]}" --no-symbols -e sched_switch -d 1ms -o run.kes
eventually is_alone
before=$(footprint; guest 'tracefs_state; ls /run/kestrace')
for _ in {1..200}; do
	exits 0 '' kestrace record "${board[@]}" --no-symbols -e sched_switch --buffer-size 16K -d 1ms -o run.kes
done
eventually is_alone
same "$(footprint; guest 'tracefs_state; ls /run/kestrace')" "$before"
echo "  KiB and descriptors: $(head -n 1 <<<"$before")"
