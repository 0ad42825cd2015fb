#!/usr/bin/env bash
# Usage: build.sh [--tests] [host|arm64|armhf|riscv64|mipsel|s390x|sanitize|arm64-events|armhf-events]...
#
# Builds kestrace into build/ARCH/ (host, arm64 and armhf by default), and first installs the Debian
# packages that it needs. "sanitize" is the host build under ASan and UBSan. ARCH-events is the smallest
# static agent: events alone, with musl, and stripped. --tests builds the test programs too.
# Downloads are kept in $KESTRACE_CACHE (default ~/.cache/kestrace).
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/targets.sh
. "$(dirname "$0")/lib/targets.sh"

arches=()
options=()
packages=(gcc libc6-dev cmake ninja-build protobuf-compiler protobuf-c-compiler libprotobuf-c-dev)
for word in "$@"; do
	case $word in
	host | arm64 | armhf | riscv64 | mipsel | s390x | sanitize | arm64-events | armhf-events) arches+=("$word") ;;
	--tests)
		options+=(-DKESTRACE_TESTS=ON)
		packages+=(libcmocka-dev)
		;;
	-h | --help)
		usage
		exit 0
		;;
	*)
		usage >&2
		die "unknown argument '$word'"
		;;
	esac
done
[ ${#arches[@]} -gt 0 ] || arches=(host arm64 armhf)

[[ ${arches[*]} != *@(host|sanitize)* ]] || packages+=(libzstd-dev libmbedtls-dev libcjson-dev zlib1g-dev liblzma-dev
	libcivetweb-dev libdw-dev libdebuginfod-dev libiberty-dev libunwind-dev)
need_packages "${packages[@]}"

for arch in "${arches[@]}"; do
	objects=$root/build/obj/$arch
	target=install
	case $arch in
	host) extra=() ;;
	sanitize) extra=(-DKESTRACE_SANITIZE=ON) ;;
	*-events)
		sdk=$("$root/build_scripts/guest/musl_sdk.sh" "${arch%-events}")
		grep -qsF "=$sdk/" "$objects/CMakeCache.txt" || rm -rf "$objects"
		extra=("-DCMAKE_TOOLCHAIN_FILE=$sdk/toolchain.cmake" -DKESTRACE_EVENTS_ONLY=ON -DKESTRACE_TESTS=OFF)
		target=install/strip
		;;
	*)
		found_in=$(sysroot "$arch")
		grep -qsF "=$found_in" "$objects/CMakeCache.txt" || rm -rf "$objects"
		prefix=$(cross_prefix "$arch")
		extra=(-DCMAKE_SYSTEM_NAME=Linux "-DCMAKE_SYSTEM_PROCESSOR=${triples[$arch]%%-*}"
			"-DCMAKE_C_COMPILER=$(command -v "${prefix}gcc")" "-DCMAKE_LIBRARY_ARCHITECTURE=${triples[$arch]}"
			"-DCMAKE_FIND_ROOT_PATH=$found_in" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER
			-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY)
		;;
	esac
	say "building build/$arch"
	quietly cmake -S "$root" -B "$objects" -G Ninja -DKESTRACE_WERROR=ON \
		"-DCMAKE_INSTALL_PREFIX=$root/build/$arch" "${options[@]}" "${extra[@]}"
	quietly cmake --build "$objects" --target "$target" -- -k 0
done
