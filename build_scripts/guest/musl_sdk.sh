#!/usr/bin/env bash
# Usage: musl_sdk.sh arm64|armhf [--compiler]
#
# Prints the folder of a toolchain like a board vendor's, which it makes unless it is in the cache already:
# toolchain.cmake, and a sysroot with musl and the device's libraries, built from their upstream sources.
# With --compiler it has only `cc` and musl, which takes seconds.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"
# shellcheck source=build_scripts/lib/foreign.sh
. "$root/build_scripts/lib/foreign.sh"

case ${1-} in
# Debian's libgcc finds out about atomics through a function that only glibc exports.
arm64) gnu=aarch64-linux-gnu flags=-mno-outline-atomics ;;
armhf) gnu=arm-linux-gnueabihf flags= ;;
*)
	usage >&2
	exit 2
	;;
esac
arch=$1 only=${2-} musl=${gnu/gnu/musl}
folder=$cache/musl-$arch-$(fingerprint "$(cat "$0")" "$only")
usr=$folder/sysroot/usr
export CC=$folder/cc AR=$gnu-ar CFLAGS='-O1 -fPIC'

make_toolchain() {
	foreign_update "$arch"
	foreign_unpack "$arch" debian musl musl-dev linux-libc-dev
	mkdir -p "$usr"/{include,lib}
	cp -r debian/usr/include/{"$musl"/*,linux,asm-generic,"$gnu/asm"} "$usr/include"
	# libc.so is under /lib in Debian 12, and under /usr/lib in 13.
	cp -L debian/usr/lib/"$musl"/*.[ao] "$(find debian -type f -name libc.so)" "$usr/lib"
	sed "s|/usr/include/$musl|$usr/include|g; s|/usr/lib/$musl|$usr/lib|g" "debian/usr/lib/$musl/musl-gcc.specs" >"$folder/specs"
	printf '#!/bin/sh\nexec %s-gcc -specs %s %s "$@"\n' "$gnu" "$folder/specs" "$flags" >"$CC"
	chmod +x "$CC"
	cat >"$folder/toolchain.cmake" <<END
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${gnu%%-*})
set(CMAKE_C_COMPILER $CC)
set(CMAKE_STRIP $gnu-strip)
set(CMAKE_SYSROOT $folder/sysroot)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
END
}

make_libraries() {
	local jobs
	jobs=-j$(nproc)
	upstream_sources protobuf-c libzstd mbedtls libunwind
	quietly "$CC" -O1 -fPIC -c protobuf-c/protobuf-c/protobuf-c.c
	"$AR" rcs "$usr/lib/libprotobuf-c.a" protobuf-c.o
	install -D -t "$usr/include/protobuf-c" protobuf-c/protobuf-c/protobuf-c.h
	quietly make "$jobs" -C libzstd/lib install-static install-includes "PREFIX=$usr"
	quietly make "$jobs" -C mbedtls/library static
	cp mbedtls/library/*.a "$usr/lib"
	cp -r mbedtls/include/{mbedtls,psa} "$usr/include"
	cd libunwind
	[ -x configure ] || quietly autoreconf -i
	CFLAGS+=' -funwind-tables' quietly ./configure "--host=$musl" "--prefix=$usr" --disable-{shared,tests,documentation,coredump,ptrace,setjmp}
	quietly make "$jobs" install
}

# The toolchain's files hold the folder's path, so it is built in place, and the file "complete" marks the end.
make_sdk() {
	[ ! -e "$folder/complete" ] || return 0
	need_packages "gcc-$gnu" make
	say "making a musl toolchain for $arch in $folder"
	rm -rf "$folder"
	mkdir -p "$folder/work"
	cd "$folder/work"
	make_toolchain
	[ -n "$only" ] || make_libraries
	rm -r "$folder/work"
	touch "$folder/complete"
}

locked "$folder" make_sdk
printf '%s\n' "$folder"
