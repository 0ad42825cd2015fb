#!/usr/bin/env bash
# The device side's unit tests, in the board's word size and under its alignment rules.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

for test in "$root/build/obj/$board_build"/test/unit/test_*; do
	name=${test##*/}
	[[ -z ${units-} || " ${units[*]} " = *" ${name#test_} "* ]] || continue
	claim "$name"
	llvm-objcopy-14 --strip-debug "$test" "$share/$name"
	guest "mv /share/$name /tmp; /tmp/$name 2>&1; rm /tmp/$name" >out || fail "$(cat out)"
	has out PASSED
done
