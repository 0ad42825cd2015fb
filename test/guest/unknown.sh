#!/usr/bin/env bash
# What a starved or filtered recording cannot know is shown as not known, and every view counts alike.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

echo 'cpu { buffer_size_kb: 64 stack_size_kb: 8 }' >small
start_recording run "${board[@]}" --no-symbols -c small --cpu --stats=100ms
eventually has_arrived run 'any(.fields.track == "cpu/load")'
guest 'limit=/proc/sys/kernel/sched_rt_runtime_us; before=$(cat $limit); echo -1 >$limit
	workload starve; echo $before >$limit'
stop_recording run
exits 0 '' kestrace summary --json run.kes
mv out summary.json

claim "the time of lost samples is not idle time, and the advice names the starved recorder"
# The samples at each end are good to 10 ms each.
holds summary.json '.[0] | .lost.samples > 0 and (.cpus | length == 2 and all(.busy_ns > 0 and .busy_ns + .unknown_ns >= 1.48e9))'
has run.err 'starved the recorder'

claim "missed readings are counted, and a mean is weighed by time"
holds run.json 'map(select(.event == "reading_gap") | .fields.lost) | add == $summary[0].lost.readings and add >= 10' \
	--slurpfile summary summary.json
holds summary.json '.[0] | (.counters[] | select(.name == "cpu/load").mean) / 100 * .duration_ns >= 1.2e9'

claim "record, info, summary and report agree"
kestrace info --json run.kes 2>/dev/null >info.json
same "$(jq -c '[.duration_ns, .events, .samples, .lost.samples]' summary.json)" \
	"$(jq -c '[.duration_ns, .events, .samples, .sampling.lost]' info.json)"
same "$(jq -sc '[(map(select(.event == "sample")) | length), (map(select(.event == "sample_gap").fields.lost) | add)]' run.json)" \
	"$(jq -c '[.samples, .sampling.lost]' info.json)"
has run.err "$(printf '%.1f' "$(jq '.duration_ns / 1e9' info.json)") s, $(jq -r '"\(.samples) samples, \(.sampling.lost) lost; \(.events) events"' info.json)"

claim "the recorder's time is known from its samples"
holds summary.json '.[0] | .recorder.cpu_ns == ([.tasks[] | select(.comm == "kestraced").cpu_ns] | add // 0)'

claim "a recording of chosen tasks has no load"
spinner=$(guest 'sh -c "while :; do :; done" >/dev/null 2>&1 & echo $!')
for source in --cpu --off-cpu; do
	# Its timer interrupts may come long before it first leaves its CPU, and they alone give no table of CPUs.
	record_until "any(.pid == $spinner and (.event | IN(\"sample\", \"sched_switch\")))" $source --pid "$spinner"
	exits 0 '' kestrace summary --json run.kes
	holds out '.[0].cpus | length == 2 and all(.busy_percent == null and .busy_ns == null)'
done
guest "kill $spinner"

claim "on chosen CPUs, a wait that may have ended elsewhere is left out, and a thread that stays keeps its waits"
# Each of these keeps its pid. The visitor is preempted on CPU 1 as it leaves, and comes back 0.3 s later.
read -r -d '' visitor resident < <(guest 'mkfifo /tmp/never
	nap() { read -r -t "$1" _ <>/tmp/never || :; }
	(read -r own _ </proc/self/stat; while :; do
		taskset -p 2 "$own"; nap 0.01; taskset -p 1 "$own"; nap 0.3
	done) >/dev/null 2>&1 & echo $!
	(while :; do nap 0.05; done) >/dev/null 2>&1 & echo $!; taskset -p 2 $! >/dev/null') || true
arrivals() {
	echo "(map(select(.fields.next_pid == $1)) | length)"
}
record_until "$(arrivals "$visitor") >= 12 and $(arrivals "$resident") >= 12" -e sched --on-cpus 1
guest "kill $visitor $resident; rm /tmp/never"
exits 0 '' kestrace summary --json run.kes
holds out '.[0] | .lost.durations_left_out > 0 and .unknown.longest_left_out_ns >= 3e8 and .cpus[0].busy_percent == null and
	(.wakeups | any(.pid == $resident and .count >= 5))' --argjson resident "$resident"
exits 0 '' kestrace summary --json run.kes --task "$visitor"
holds out '.[0] | .duration_ns - (.threads[0] | .running_ns + .runnable_ns + .blocked_ns) >= 3e8'
