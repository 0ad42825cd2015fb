#!/usr/bin/env bash
# The Buildroot package's calls build an agent that records, with musl and -Os.
# shellcheck source=test/support/packaged.sh
. "$(dirname "$0")/../support/packaged.sh"
# shellcheck source=test/support/buildroot.sh
. "$root/test/support/buildroot.sh"

sdk=$("$root/build_scripts/guest/musl_sdk.sh" "$board_arch")
toolchain="TOOLCHAIN=-DCMAKE_TOOLCHAIN_FILE='$sdk/toolchain.cmake' -DKESTRACE_WERROR=ON"
toolchain+=" -DCMAKE_C_FLAGS='-Os -D_LARGEFILE_SOURCE -D_LARGEFILE64_SOURCE -D_FILE_OFFSET_BITS=64'"
service=BR2_PACKAGE_KESTRACE_SERVICE=y

claim "a static system, which has no libunwind, gets one program"
static=(BR2_STATIC_LIBS=y BR2_PACKAGE_KESTRACE_TLS=y "$toolchain -DCMAKE_EXE_LINKER_FLAGS=-static -DCMAKE_MODULE_LINKER_FLAGS=-static")
exits 0 '' buildroot kestrace/configure kestrace/install "${static[@]}" $service
same "$(files_in target)" '/etc/init.d/S90kestraced /usr/bin/kestraced /usr/bin/kestraced-static'
records_by_init_script target /etc/init.d/S90kestraced

claim "any other gets plugins, their header in staging, and a unit only if it asks for one"
shared=(BR2_PACKAGE_LIBUNWIND=y BR2_INIT_SYSTEMD=y "$toolchain")
agent=$(echo /usr/bin/kestraced /usr/lib/kestrace/{cpu,ftrace,heap,libkestrace-heap,logs,stats}.so)
exits 0 '' buildroot kestrace/configure kestrace/install "${shared[@]}"
same "$(files_in target)" "$agent"
cmp staging/usr/include/kestrace/plugin.h "$root/include/kestrace/plugin.h"
exits 0 '' buildroot kestrace/install "${shared[@]}" $service
same "$(files_in target)" "$agent /usr/lib/systemd/system/kestraced.service"
