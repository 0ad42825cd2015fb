#!/usr/bin/env bash
# When one allocation fails, a command either fails or writes just what it would have written.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

capture=$root/test/data/v2-arm64.kes
program=$(command -v kestrace)

fail_each_allocation() {
	claim "$*"
	LD_PRELOAD=$TOOLS/libfailing_malloc.so "$program" "$@" >whole 2>err
	local count number status failures=0
	count=$(sed -n 's/^allocations: //p' err)
	for ((number = count; number > 0 && number > count - 250; number--)); do
		status=0
		FAIL_AT=$number LD_PRELOAD=$TOOLS/libfailing_malloc.so "$program" "$@" >out 2>err || status=$?
		case $status in
		0) cmp -s out whole || fail "allocation $number of $count: the output differs, and the status is 0" ;;
		1 | 3) failures=$((failures + 1)) ;;
		*) fail "allocation $number of $count: status $status" ;;
		esac
	done
	((failures > 0)) || fail 'no run failed'
}

fail_each_allocation summary --json "$capture"
fail_each_allocation report -e '!sched_switch' "$capture"
fail_each_allocation export --format perfetto -o - "$capture"
fail_each_allocation export --format rows --label a=1 "$capture"
fail_each_allocation path --json --task workload "$capture"
