#!/usr/bin/env bash
# With musl's allocator and threads too, each way of growing has its own part of the RSS.
# shellcheck source=test/support/growing.sh
. "$(dirname "$0")/../support/growing.sh"

sdk=$("$root/build_scripts/guest/musl_sdk.sh" "$BOARD")
"$sdk/cc" -O2 -g "$programs/growing.c" -o debug/growing
loader=$(readelf -l debug/growing | grep -o '/lib/ld-musl[^]]*')
cp "$sdk/sysroot/usr/lib/libc.so" "$share/musl-loader"
guest "cp /share/musl-loader $loader; chmod +x $loader"
put_stripped growing "$arch"
parts_grow_with_hook
guest "kill -CONT $pid"
await_recording run
guest "rm /tmp/mapped $loader"
