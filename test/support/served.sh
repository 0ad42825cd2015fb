# shellcheck shell=bash
# Asks the server of `kestrace view`, as its page does.

# serve FILE: leaves the server's pid in `server`, and its address in `address`.
serve() {
	: >address
	kestrace view --no-browser "$1" >address 2>server.err &
	server=$!
	eventually grep -q '/$' address
	address=$(cat address)
}

stop_serving() {
	kill "$server"
	wait "$server"
}

# api REQUEST [CURL_ARGUMENT...]
api() {
	curl -sSf --noproxy '*' "${@:2}" "${address}api/$1"
}

is_indexed() {
	[[ $(api state) == *'"is_indexed":true'* ]]
}

# tracks_agree FILE: what its tracks add up to is what its summary has, to the nanosecond.
tracks_agree() {
	serve "$1"
	eventually is_indexed
	api tracks >tracks.json
	api "items?step=0&tracks=$(jq -r '[.tracks[].id] | join(",")' tracks.json)" >items.json
	stop_serving
	kestrace summary --json "$1" >summary.json 2>/dev/null
	jq -rn --slurpfile tracks tracks.json --slurpfile items items.json --slurpfile summary summary.json \
		-f "${root:?}/test/support/track_sums.jq" >sums
	awk -F '\t' '$2 != $3' sums >apart
	[ ! -s apart ] || fail "in $1, the tracks and the summary differ: $(head apart)"
	grep -qP '\t[1-9]' sums || fail "$1 has nothing to add up"
}
