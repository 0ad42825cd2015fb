#!/usr/bin/env bash
# Two boards, whose clocks are hours apart, exchange numbered messages over a cable of their own.
keeps_board_as_booted=yes
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"
# shellcheck source=test/support/perfetto.sh
. "$root/test/support/perfetto.sh"

folder=$BOARD_DIR
halt_both() {
	for side in left right; do "$root/build_scripts/guest/board.sh" stop "$folder/$side"; done
}
trap 'halt_both; finish' EXIT

# boot SIDE OTHER NUMBER HOUR ROLE. The second network card may have come up as eth0.
boot() {
	local cable="-netdev dgram,id=cable,local.type=unix,local.path=$scratch/$1.cable,remote.type=unix,remote.path=$scratch/$2.cable"
	export BOARD_DIR=$folder/$1
	MORE_BOARD_OPTIONS="-smp 1 -m 384 $cable -device virtio-net-device,netdev=cable,mac=52:54:00:00:07:0$3" \
		bash "$root/test/guest/boot.sh"
	cp "$root/build/obj/$board_build/test/tools/messages" "$BOARD_DIR/share"
	guest "for card in eth0 eth1; do
			ip address flush dev \$card; ip link set \$card up
			if grep -q 00:07:0 /sys/class/net/\$card/address; then address=10.7.0.$3; else address=10.0.2.15; fi
			ip address add \$address/24 dev \$card
		done
		date -s '2030-01-01 $4:00:00'
		echo 'exec /share/messages 10.7.0.1 $5' >/tmp/talk
		serve kestraced $listening" >/dev/null
}
boot left right 1 03 listen &
booting=$!
(boot right left 2 10 connect)
wait $booting
for side in left right; do
	boards+=("$side=tcp://127.0.0.1:$(<"$folder/$side/port")" --key-file "$folder/$side/share/key")
done

fact() { kestrace info --json "$1" | jq -e "$2"; }

# in_order BOUND_NS: reads "MACHINE TIME sent|received N". Each message went from one machine to the other, and
# came no earlier than BOUND_NS before it was sent.
in_order() {
	local machine time what number quickest=''
	local -A times=() machines=()
	while read -r machine time what number; do
		times[$what$number]=$time machines[$what$number]=$machine
	done
	for ((number = 0; number < 400; number++)); do
		[ $((${machines[sent$number]} + ${machines[received$number]})) = 3 ] || fail "message $number stayed on its machine"
		time=$((${times[received$number]} - ${times[sent$number]}))
		[ $time -ge $((-$1)) ] || fail "message $number came $((-time)) ns before it was sent; the bound is $1"
		[ "${quickest:=$time}" -le $time ] || quickest=$time
	done
	echo "the quickest message took $quickest ns; the bound is $1 ns"
}

for clock in tai boot; do
	claim "on the clock $clock, every message is received after it was sent, within the stated bound"
	exits 0 'wrote both.pftrace: 2 captures' kestrace record "${boards[@]}" --no-symbols --clock $clock -e markers -e sched \
		-o both.pftrace -- sh /tmp/talk
	same "$(grep -c "; on the host's time to within" err)" 2
	left_ns=$(fact both/left.kes .host_time.error_ns) right_ns=$(fact both/right.kes .host_time.error_ns)
	# A link that is silent for half a minute is dropped, so a wider bound would be of no round trip.
	[ $((left_ns + right_ns)) -lt 30000000000 ] || fail "the bounds are $left_ns and $right_ns ns"
	machine_events both.pftrace | grep -E ' (sent|received) ' >messages
	in_order $((left_ns + right_ns)) <messages
	if [ $clock = tai ]; then
		apart_s=$(($(fact both/right.kes '.from_ns / 1e9 | floor') - $(fact both/left.kes '.from_ns / 1e9 | floor')))
		same $(((apart_s + 1800) / 3600)) 7
		rm -r both
	fi
done

has_engine || { echo "SKIPPED: TRACE_PROCESSOR does not name Perfetto's engine" && exit 0; }
claim "Perfetto has each board as a machine, with those times"
loads both.pftrace
sql both.pftrace "select raw_id || ' ' || cast(ts as text) || ' ' || slice.name from slice join thread_track on track_id = thread_track.id
	join thread using (utid) join machine on thread.machine_id = machine.id where slice.name glob '[sr]e* [0-9]*'" | sort >theirs
sort messages >ours
same_files theirs ours
is both.pftrace "select count(distinct ucpu) from sched" 2
