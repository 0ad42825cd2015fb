#!/usr/bin/env bash
# Usage: decode_frames.sh CAPTURE
#
# Prints every frame's packets with od, zstd and protoc, by the layout in docs/capture-format.md.
set -euo pipefail
proto=$(dirname "$0")/../../proto
size=$(stat -c %s "$1")
for ((offset = 16; offset < size; offset += 64 + length)); do
	encoding=$(od -An -tu1 -j $((offset + 5)) -N1 "$1")
	length=$(od -An -tu4 --endian=little -j $((offset + 8)) -N4 "$1")
	dd if="$1" iflag=skip_bytes,count_bytes skip=$((offset + 64)) count=$((length)) bs=64K status=none |
		if ((encoding == 1)); then zstd -dq; else cat; fi |
		protoc -I "$proto" --decode kestrace.FrameBody packet.proto
done
