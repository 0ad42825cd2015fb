#!/usr/bin/env bash
# The viewer's tracks, of recordings from boards.
# shellcheck source=test/support/track_sums.sh
. "$(dirname "$0")/../support/track_sums.sh"

for name in v2-arm64.kes two-cpus.dat.xz clock-skew.dat.xz markers.dat.xz; do
	claim "the tracks of $name add up to its summary"
	tracks_agree "$root/test/data/$name"
done
