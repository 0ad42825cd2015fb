#!/usr/bin/env bash
# Every encoding of pages gives the same events.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

# record_as NAME FIELD FORMAT_VERSION
record_as() {
	echo "ftrace { $2 }" >config
	start_recording "$1" "${board[@]}" -c config --no-symbols "${seeks[@]}"
	guest "release \$(held seek 5000)"
	stop_recording "$1"
	holds "$1.json" "$seek_numbers == [range(5000)]"
	same "$(od -An -tu4 -j8 -N4 "$1.kes" | tr -d ' ')" "$3"
}

claim "the host asks for packed pages; the other two stay in format 1, which every kestrace reads"
record_as packed '' 2
record_as zstd 'encoding: ZSTD' 1
record_as raw 'encoding: RAW' 1

claim "RAW keeps each record's 40 bytes or more, and the others compress"
stat -c %s raw.kes zstd.kes packed.kes >sizes
holds sizes '.[0] > 5000 * 40 and .[1] < .[0] / 2 and .[2] < .[1]'
