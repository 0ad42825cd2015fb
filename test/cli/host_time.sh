#!/usr/bin/env bash
# A capture's clock against the host's. Each board is a daemon on this machine whose clocks are moved by whole
# seconds, so the true time of every event is known.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"
# shellcheck source=test/support/perfetto.sh
. "$root/test/support/perfetto.sh"

! is_sanitized || skip "the sanitizers must be the first library that is loaded"
kestrace keygen key 2>/dev/null
# start_board NAME SECONDS: its clocks are that far ahead. Sets `target`.
start_board() {
	mkdir "$1.home"
	cd "$1.home"
	truncate -s "$2" frozen
	LD_PRELOAD=$TOOLS/libshifted_clocks.so start_daemon --listen tcp://127.0.0.1:0 --key-file ../key
	cd ..
}
start_board near 0
near=$target
start_board far 18000
far=$target
plugin counter count 8000 >config
flags=(--key-file key --no-symbols -c config)

fact() { { kestrace info --json "$1" 2>/dev/null || [ $? = 3 ]; } | jq -r "$2"; }
has_events() { [ -s "$1" ] && [ "$(fact "$1" .events)" -ge "$2" ]; }
# counted MACHINE: the times of its counted events in the export.
counted() { machine_events both.pftrace | sed -n "s/^$1 \(.*\) count\$/\1/p"; }
# offset_of CAPTURE MACHINE INDEX: what the export added to the time of its first or last event, by sed's address.
offset_of() {
	local own moved
	own=$(kestrace report --json "$1" 2>/dev/null | sed -n 's/^{"ts":\([0-9]*\),.*"number".*/\1/p' | sed -n "$3p")
	moved=$(counted "$2" | sed -n "$3p")
	echo $((moved - own))
}
# are_apart FIRST SECOND SECONDS: by that much, as the export has them, within their stated bounds.
are_apart() {
	local index miss bound=$(($(fact "$1" .host_time.error_ns) + $(fact "$2" .host_time.error_ns)))
	exits 0 "machine 2 is $2" kestrace export "$1" "$2" -o both.pftrace
	((bound > 0 && bound < 60000000000)) || fail "the bound is $bound ns: $(cat err)"
	for index in 1 '$'; do
		miss=$(($(offset_of "$1" 1 "$index") - $(offset_of "$2" 2 "$index") - $3 * 1000000000))
		[ "${miss#-}" -le $bound ] || fail "line ${BASH_LINENO[0]}: wrong by $miss ns, and the bound is $bound"
	done
}

claim "boards that are five hours apart share a timeline, though one's link is slow one way and keeps dropping"
start_relay "$far" 200000 12000
exits 0 "far: its times on the host's clock are known to within" \
	kestrace record "near=$near" "far=$relayed" "${flags[@]}" -d 400ms -o pair
has err 'far: reconnected'
are_apart pair/near.kes pair/far.kes 18000
kestrace info pair/far.kes >text
grep -qE '^Host time \+[0-9]+\.[0-9]{6} s, to within [0-9.]+ [mu]?s' text

claim "that timeline is the host's time of day"
before=$(date +%s%N)
exits 0 '' kestrace record "$far" "${flags[@]}" -d 1ms -o alone.kes
after=$(date +%s%N)
are_apart pair/near.kes alone.kes 18000
has err 'there is no moment that all the captures cover'
counted 2 >moved
slack=$(fact alone.kes .host_time.error_ns)
(($(head -n 1 moved) >= before - slack && $(tail -n 1 moved) <= after + slack)) || fail "it is not from $before to $after"

claim "--from and --to are times of the first capture, and choose the same moments of the others"
end=$(fact pair/near.kes '.from_ns + .duration_ns')
exits 0 '' kestrace export alone.kes pair/near.kes -o both.pftrace --to "$((end + 18000000000000))ns" --from 1
same "$(counted 1 | wc -l) $(counted 2 | wc -l)" '0 8000'
has err 'alone.kes has nothing between'
exits 1 'nothing lies between' kestrace export alone.kes pair -o none.pftrace --to 1

claim "a ring, and a session that was detached, are placed too"
start_recording ring "$far" "${flags[@]}" --ring 1M
stop_recording ring
are_apart pair/near.kes ring.kes 18000
id=$(kestrace record "$far" "${flags[@]}" --detach 2>/dev/null)
kestrace attach "$far" --key-file key "$id" -o fetched.kes 2>attach.err &
eventually has_events fetched.kes 8000
kill -INT $!
wait $!
are_apart pair/near.kes fetched.kes 18000

claim "a suspend that the boot clock counted wrongly moves only what follows it"
trips() { fact run.kes .host_time.round_trips; }
has_more_trips() { [ "$(trips)" -gt "$1" ]; }
has_suspend() { [ "$(fact run.kes .host_time.suspends)" = 1 ]; }
start_recording run "$near" "${flags[@]}"
eventually has_events run.kes 8000
eventually has_more_trips 0
truncate -s 3000 near.home/slept
eventually has_suspend
stop_recording run
are_apart run.kes pair/far.kes 18000
has err ', but not around a suspend'

claim "a capture whose clock no host has read is said not to be aligned, and starts with the others"
{ echo 'duration_ms: 1' && cat config; } | kestraced --plugin-dir "$TOOLS/plugins" --state-dir state -c - -o own.kes 2>/dev/null
for capture in own.kes "$root/test/data/v1-armhf.kes"; do
	same "$(fact "$capture" '.host_time | "\(.round_trips) \(.offset_ns) \(.error_ns) \(.drift_ppm)"')" '0 null null null'
done
exits 0 'v1-armhf.kes is not aligned' kestrace export "$root/test/data/v1-armhf.kes" pair -o both.pftrace
has err 'wrote both.pftrace: 3 captures'

claim "one file that cannot be read leaves no export, and one that is cut short gives status 3"
exits 1 'absent.kes' kestrace export pair absent.kes -o none.pftrace
[ ! -e none.pftrace ] || fail "there is an export"
head -c -20 alone.kes >cut.kes
exits 3 'cut short' kestrace export cut.kes pair -o cut.pftrace

has_engine || { echo "SKIPPED: Perfetto's reading of it: TRACE_PROCESSOR is not set" && exit 0; }
claim "Perfetto keeps the machines apart"
loads both.pftrace
is both.pftrace "select track.name, raw_id from track join machine on machine_id = machine.id where name glob '*Capture' order by 2" \
	$'v1-armhf: Capture,1\nfar: Capture,2\nnear: Capture,3'
