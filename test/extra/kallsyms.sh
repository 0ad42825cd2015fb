#!/usr/bin/env bash
# Real kallsyms files give what awk and sort derive.
# shellcheck source=test/support/extra.sh
. "$(dirname "$0")/../support/extra.sh"

unpack_boards
for file in */proc/kallsyms "$data"/public/*.kallsyms.xz; do
	claim "$file"
	xz -dcf "$file" | expected_symbols >expected
	kestrace symbols "$file" >got
	same_files got expected
done
for file in */proc/kallsyms.restricted; do
	exits 1 kptr_restrict kestrace symbols "$file"
done
