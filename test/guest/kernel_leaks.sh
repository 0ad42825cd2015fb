#!/usr/bin/env bash
# A module's leaks are found by call site, with their lines, and what it frees is not.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

need_modules
source=$root/test/guest/module/kes_leak.c
case $board_arch in
armhf) arguments='head=%r0 block=%r1' ;;
mipsel) arguments='head=%r4 block=%r5' ;;
*) arguments='head=$arg1 block=$arg2' ;;
esac
guest 'insmod /opt/kes_leak.ko'
# Stacks are slow under emulation, so only the wrapper's blocks have them.
exits 0 '' kestrace record "${board[@]}" -o run.kes --buffer-size 8M -e memory -e 'kmem/kmalloc*' -f 'bytes_req == 2048' --stack=kernel \
	--probe "kvfree_call_rcu $arguments" -- sh -c 'echo 1 >/sys/module/kes_leak/parameters/leak'
guest 'rmmod kes_leak'
kestrace summary --json --debug-dir "$share/opt" run.kes >summary.json
holds summary.json '.[0].lost.events == 0'
jq -c '.kernel_allocations[] | select(.call_site | endswith("[kes_leak]")) | del(.stack)' summary.json | tee rows.json

# leaked MARK: the bytes, blocks and allocations of that line.
leaked() {
	jq -r --arg at "kes_leak.c:$(marked "$source" "$1") in leak_some [kes_leak]" \
		'select(.call_site == $at) | "\(.live_bytes) \(.live_blocks) \(.allocations)"' rows.json
}

claim "each leak has its line and its exact size, also the one through a wrapper"
same "$(leaked plain)" "$((100 * 8192)) 100 100"
same "$(leaked wrapped)" "$((100 * 2048)) 100 100"
# The allocator keeps a pointer beside each object of this cache, and pads it.
read -r bytes counts <<<"$(leaked cache)"
same "$counts" "100 100"
((bytes >= 100 * 3072 && bytes <= 100 * (3072 + 128))) || fail "the cache's objects take $bytes bytes"

if [ "$BOARD" = arm64-new ]; then
	claim "this kernel does not soon reuse what was freed in bulk, so that alone looks live, and a note says so"
	holds rows.json 'map(select(.live_blocks > 0 and (.call_site | contains("free_in_bulk") | not))) | length == 3'
	has summary.json 'bulk frees may leave no event'
else
	claim "what was freed is not live, though the free had no event"
	holds rows.json 'map(select(.live_blocks > 0)) | length == 3'
fi

claim "a probe shows the frees of kfree_rcu()"
kestrace report run.kes >events
has events kvfree_call_rcu:
lacks rows.json free_by_rcu

claim "the recorder's own frees are there"
lacks summary.json 'frees of the recorder'

claim "without debug files, the largest leak is first, with its function"
kestrace summary run.kes | grep -A2 '^Kernel allocations' | tee screen
grep -Eq '^ +800.0 KiB +100 .* leak_some\+0x[0-9a-f]+ \[kes_leak\]$' screen
