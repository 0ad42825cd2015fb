#!/usr/bin/env bash
# The device side's unit tests, in the board's word size and under its alignment rules.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

for test in "$share"/opt/unit/*; do
	claim "${test##*/}"
	guest "/opt/unit/${test##*/} 2>&1" >out || fail "$(cat out)"
	has out PASSED
done
