#!/usr/bin/env bash
# Usage: heap_files.sh BOARD
#
# Prints the name of a tar file that adds heaptrack's recorder, jemalloc, the C++ library and musl to a test board. It
# fetches that unless it is in the cache already.
set -euo pipefail
# shellcheck source=build_scripts/lib/board_files.sh
. "$(dirname "$0")/../lib/board_files.sh"

board_tar heap libheaptrack libjemalloc2 libstdc++6 libgcc-s1 libdw1 libelf1 libbz2-1.0 zlib1g musl
