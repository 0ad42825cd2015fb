#!/usr/bin/env bash
# Usage: record.sh FOLDER
# Makes recordings like those in test/data/browser. It is run by hand, with the environment of a test of armhf-icount.
folder=$(realpath "$1")
# shellcheck source=test/support/viewed.sh
. "$(dirname "$0")/../support/viewed.sh"

keep() {
	xz -9e -c "$1.kes" >"$folder/$1.kes.xz"
}

record_all
kestrace symbolize all.kes -o board.kes "${debug[@]}"
keep board

put_program split "$arch" -funwind-tables "$programs/split.c"
kestrace record "${board[@]}" -o sampled.kes --no-symbols --cpu=199 -- /tmp/split 20
keep sampled

kestrace record "${board[@]}" -o triggered.kes --no-symbols --ring 1M -e markers --trigger 'slow:frame>100ms' \
	-- /tmp/late /sys/kernel/tracing/trace_marker
keep triggered

put_program leaky "$arch" -funwind-tables "$programs/leaky.c"
kestrace record "${board[@]}" -o heap.kes --no-symbols --heap -- /tmp/leaky
keep heap

record_losses
keep lossy
