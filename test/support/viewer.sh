# shellcheck shell=bash
# For the scripts that ask the viewer's server themselves.
# shellcheck source=test/support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# start_serving ARGUMENT...: starts `kestrace view`, and sets `address` and `server`, which is its pid.
start_serving() {
	: >address.txt
	kestrace view --no-browser "$@" >address.txt 2>server.err <&0 &
	server=$!
	eventually has_address
	address=$(cat address.txt)
}

# serve ARGUMENT...: the same, and waits for the whole index.
serve() {
	start_serving "$@"
	eventually is_indexed
}

has_address() {
	[ ! -s address.txt ] || return 0
	kill -0 "$server" 2>/dev/null || fail "the server has ended: $(cat server.err)"
	return 1
}

is_indexed() {
	ask state
	jq -e 'all(.captures[]; .is_indexed)' answer >/dev/null
}

get() {
	curl --silent --noproxy '*' --max-time 120 "$@"
}

has_answer() {
	get -o answer "${address}api/$1"
	! grep -q '^{"progress":' answer
}

# ask REQUEST: leaves its answer in the file `answer`.
ask() {
	eventually has_answer "$1"
}

stop_serving() {
	kill "$server"
	wait "$server"
}
