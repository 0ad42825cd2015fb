#!/usr/bin/env bash
# A program that grows in known ways has each in its own part of its RSS; and a slab cache's growth is the kernel's.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/growing.sh
. "$(dirname "$0")/../support/growing.sh"

need_modules
put_program growing "$arch" -pthread "$programs/growing.c"

claim "with the hook, each part grows as the program says, and they add up to the kernel's RSS"
parts_grow_with_hook
guest 'insmod /opt/kes_leak.ko; echo 1 >/sys/module/kes_leak/parameters/leak; grep ^kes_leak /proc/slabinfo' >slabinfo
page_kib=$(guest 'grep -m1 KernelPageSize /proc/self/smaps' | awk '{ print $2 }')
guest "kill -CONT $pid"
await_recording run
kestrace summary run.kes | tee screen
kestrace summary --json run.kes >tables

claim "a process that has exited keeps its row, and its untouched block is told of"
holds tables '.[0].memory[0] | .comm == "growing" and .state == "ended" and .shared_bytes == $after[0].shared_bytes' --slurpfile after row
has screen 'has 32.0 MiB more of live heap'
holds tables '.[0].memory_growth[0].shared_bytes == $truth[0].shared_bytes and .[0].counters == []' --slurpfile truth truth

claim "a new cache has grown by all its slabs"
same "$(jq '.slab_caches[] | select(.name == "kes_leak").growth_bytes' tables)" "$(awk -v kib="$page_kib" '{ print $6 * $15 * kib * 1024 }' slabinfo)"

claim "without the hook, the heap is a part of the other anonymous memory"
pid=$(guest 'rmmod kes_leak; /tmp/growing /tmp/mapped >/dev/null 2>&1 & until_true is_stopped $!; echo $!')
start_recording run "${board[@]}" --no-symbols --heap --pid "$pid"
grows '.live_heap_bytes == null and .slack_bytes == null' \
	'.other_anonymous_bytes += .live_heap_bytes + .slack_bytes | del(.live_heap_bytes, .slack_bytes)'
stop_recording run
guest "kill -KILL $pid; rm /tmp/mapped"

claim "a kernel without slabinfo gets a warning"
guest 'mount --bind /dev/null /proc/slabinfo'
exits 0 'this kernel has no /proc/slabinfo' kestrace record "${board[@]}" --no-symbols --heap -o bare.kes -- true
guest 'umount /proc/slabinfo'
