#!/usr/bin/env bash
# Usage: heap_files.sh BOARD
#
# Prints the name of a tar file that adds jemalloc, the C++ library, musl and, on arm64, heaptrack's recorder to a test
# board. It fetches that unless it is in the cache already.
set -euo pipefail
# shellcheck source=build_scripts/lib/board_files.sh
. "$(dirname "$0")/../lib/board_files.sh"

packages=(libjemalloc2 libstdc++6 libgcc-s1 musl)
elfutils=(libdw1 libelf1)
[ "$foreign_suite" != trixie ] || elfutils=(libdw1t64 libelf1t64)
# heaptrack is run only there.
[ "$arch" != arm64 ] || packages+=(libheaptrack "${elfutils[@]}" libbz2-1.0 zlib1g)
board_tar heap "${packages[@]}"
