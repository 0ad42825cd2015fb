#!/usr/bin/env bash
# Addresses in Debian's real kernels have the frames that llvm-symbolizer gives.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/symbolizer.sh
. "$root/test/support/symbolizer.sh"

for board in arm64 armhf; do
	vmlinux=$("$root/build_scripts/guest/debug_files.sh" $board)/vmlinux
	sample_addresses "$vmlinux" 10000 >addresses
	their_frames "$vmlinux" <addresses >theirs
	kestrace resolve "$vmlinux" --json <addresses >ours
	differences "$vmlinux" theirs ours >different
	claim "$board: $(wc -l <different) of $(wc -l <ours) differ; $(jq -s 'map(select(.frames == [])) | length' ours) have no line"
	cat different
	[ "$(wc -l <different)" -le 10 ] || fail "more than 0.1% differ"
	holds ours 'length == 10000 and (map(select(.frames | length > 1)) | length > 2000)'
done
