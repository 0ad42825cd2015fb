#!/usr/bin/env bash
# The Yocto recipe's calls build an agent that records.
# shellcheck source=test/support/packaged.sh
. "$(dirname "$0")/../support/packaged.sh"
# shellcheck source=test/support/yocto.sh
. "$root/test/support/yocto.sh"

claim "with Poky's hardening and 64-bit times, it installs just what its packages hold"
mapfile -t toolchain < <(grep -E '^CMAKE_(SYSTEM_NAME|SYSTEM_PROCESSOR|C_COMPILER|LIBRARY_ARCHITECTURE|FIND_ROOT_PATH[A-Z_]*):' \
	"$root/build/obj/$board_build/CMakeCache.txt" | sed 's/^/-D/')
yocto_unpack
yocto_configure "$(recipe_value PACKAGECONFIG)" "${toolchain[@]}" -DKESTRACE_WERROR=ON \
	'-DCMAKE_C_FLAGS=-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2 -Wformat -Werror=format-security -D_TIME_BITS=64' \
	-DCMAKE_{EXE,MODULE}_LINKER_FLAGS=-Wl,--as-needed,-z,relro,-z,now,--allow-shlib-undefined
yocto_install
script=/etc/init.d/$(recipe_value INITSCRIPT_NAME)
# shellcheck disable=SC2016 # the recipe's own
unit=$systemd_system_unitdir/$(recipe_value 'SYSTEMD_SERVICE:${PN}-service')
development=(/usr/include/kestrace/plugin.h "$libdir"/cmake/kestrace/kestrace-config{,-version}.cmake
	"$libdir/pkgconfig/kestrace.pc" /usr/share/kestrace/example.c)
same "$(files_in image)" "$(printf '%s\n' "$script" "$unit" /usr/bin/kestraced "$libdir"/kestrace/{cpu,ftrace,heap,libkestrace-heap,logs,stats}.so "${development[@]}" |
	sort | xargs)"

claim "its init script starts a daemon that finds its plugins"
rm -r image/lib
records_by_init_script image "$script"
