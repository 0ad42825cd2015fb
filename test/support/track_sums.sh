# shellcheck shell=bash
# Adds up the tracks that the viewer's server gives.
# shellcheck source=test/support/viewer.sh
. "$(dirname "${BASH_SOURCE[0]}")/viewer.sh"

# tracks_agree FILE: what its tracks add up to is what its summary has, to the nanosecond.
tracks_agree() {
	serve "$1"
	get -o tracks.json "${address}api/tracks"
	get -o items.json "${address}api/items?step=0&tracks=$(jq -r '[.tracks[].id] | join(",")' tracks.json)"
	stop_serving
	kestrace summary --json "$1" >summary.json 2>/dev/null
	jq -rn --slurpfile tracks tracks.json --slurpfile items items.json --slurpfile summary summary.json \
		-f "$root/test/support/track_sums.jq" >sums
	awk -F '\t' '$2 != $3' sums >apart
	[ ! -s apart ] || fail "in $1, the tracks and the summary differ: $(head apart)"
	grep -qP '\t[1-9]' sums || fail "$1 has nothing to add up"
}
