#!/usr/bin/env bash
# Function, file, line and inlined calls for 10,000 addresses in a real vmlinux.
# shellcheck source=test/support/measure.sh
. "$(dirname "$0")/../support/measure.sh"
# shellcheck source=test/support/symbolizer.sh
. "$root/test/support/symbolizer.sh"

echo '| vmlinux | kestrace resolve | llvm-symbolizer 14 | Answers that differ |'
echo '|---|---|---|---|'
for board in arm64 armhf; do
	vmlinux=$("$root/build_scripts/guest/debug_files.sh" $board)/vmlinux
	sample_addresses "$vmlinux" 10000 >addresses
	ours=$(measure addresses ours kestrace resolve "$vmlinux" --json)
	theirs=$(measure addresses theirs llvm-symbolizer-14 --obj="$vmlinux" --output-style=JSON --functions=short)
	echo "| $board | $ours | $theirs | $(differences "$vmlinux" theirs ours | wc -l) |"
done
