#!/usr/bin/env bash
# 100,000 real samples on a board have the stacks that libunwind finds. guest/units compares a few thousand.
# On armhf it is 30,000, since each takes six times as long there.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

llvm-objcopy-14 --strip-debug "$root/build/obj/$board_build/test/unit/test_real_stacks" "$share/program"
guest 'cp /share/program /tmp/test_real_stacks'
# Each count is also a seed. One run of them all would outlast the time limit of a board's job.
if [ "$board_arch" = armhf ]; then last=10002; else last=10009; fi
for count in $(seq 10000 $last); do
	guest "KES_STACK_SAMPLES=$count /tmp/test_real_stacks 2>&1" >out || fail "$(cat out)"
	grep 'were compared' out
done
