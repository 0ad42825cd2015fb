#!/usr/bin/env bash
# Every event format of three boards and three phones parses.
# shellcheck source=test/support/extra.sh
. "$(dirname "$0")/../support/extra.sh"

unpack_boards
tar xf "$data/public/android-formats.tar.xz"
for folder in */tracefs android_*; do
	pack_pages "$folder" 2>>log >formats.kes
	exits 0 '' kestrace info formats.kes
done
count=$(awk '$1 == "formats:" { sum += $2 } END { print sum }' log)
same "$count" "$(find . -name format | wc -l)"
grep 'not compiled' log >uncompiled || true
claim "$count formats; $(wc -l <uncompiled) have a print fmt that does not compile"
cat uncompiled
[ "$(wc -l <uncompiled)" -lt $((count / 200)) ] || fail "that is more than one in 200"
