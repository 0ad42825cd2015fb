#!/usr/bin/env bash
# The counters agree with what /proc says on the board, for a known load.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

readings() {
	guest 'grep "^cpu[01]" /proc/stat; grep lo: /proc/net/dev; grep loop0 /proc/diskstats; grep MemAvailable /proc/meminfo
		cat '"/proc/$chosen/stat"
}

# track NAME FILTER: the jq FILTER of the array of the track's events.
track() {
	jq -s --arg track "$1" "map(select(.fields.track == \$track)) | $2" run.json
}

# total_of TRACK: each of its rates, multiplied by the time since the round before, and summed.
total_of() {
	jq -s --arg track "$1" '(map(select(.fields.track == "memory/free") | .ts)) as $rounds |
		map(select(.fields.track == $track) | . as $event | ($rounds | index($event.ts)) as $at |
			.fields.value * (.ts - $rounds[$at - 1]) / 1e9) | add' run.json
}

# near VALUE WANTED PERCENT
near() {
	awk -v got="$1" -v wanted="$2" -v percent="$3" 'BEGIN { exit !(wanted > 0 && (got - wanted) ^ 2 <= (wanted * percent / 100) ^ 2) }' ||
		fail "line ${BASH_LINENO[0]}: $1 is not within $3% of $2"
}

# growth LINE COLUMN
growth() {
	awk -v line="$1" -v column="$2" '$0 ~ line { last = $column; if (FILENAME == "before") first = last } END { print last - first }' before after
}

spinner=$(guest 'dd if=/dev/zero of=/tmp/disk bs=4096 count=512 2>/dev/null; losetup /dev/loop0 /tmp/disk
	taskset 2 sh -c "while :; do :; done" >/dev/null 2>&1 & echo $!')
# This one runs only between the two readings of /proc, so the counters must add up to the same time.
# It shares the spinner's CPU, which leaves the other with nothing to do.
chosen=$(guest 'taskset 2 sh -c "kill -STOP \$\$; while :; do :; done" >/dev/null 2>&1 & until_true is_stopped $!; echo $!')
start_recording run "${board[@]}" --no-symbols --stats=200ms --pid "$chosen"
# await_rounds COUNT: waits for so many rounds of readings that were taken after this call.
await_rounds() {
	local now
	now=$(guest 'cut -d" " -f1 /proc/uptime')
	eventually has_arrived run "map(select(.fields.track == \"memory/free\" and .ts > ($now + 0.01) * 1e9)) | length >= $1"
}
await_rounds 1
readings >before
guest "kill -CONT $chosen"
guest 'ping -c 3 -i 0.2 -s 20000 127.0.0.1; dd if=/dev/zero of=/dev/loop0 bs=4096 count=300 conv=fsync' >/dev/null 2>&1
await_rounds 5
guest "kill -STOP $chosen; until_true is_stopped $chosen"
readings >after
pages=$(guest "cut -d' ' -f24 /proc/$chosen/stat")
await_rounds 1
stop_recording run
guest "kill -KILL $spinner $chosen; losetup -d /dev/loop0; rm /tmp/disk"

median='map(.fields.value) | sort | .[length / 2 | floor]'
claim "a CPU that /proc/stat shows never idle is at 100%, and the other is not"
same "$(growth ^cpu1 5)" 0
near "$(track cpu1/load "$median")" 100 1
[ "$(growth ^cpu0 5)" -gt 0 ]
same "$(track cpu0/load 'map(.fields.value) | min < 50')" true

claim "the chosen process's CPU and memory"
# A percent for a second is one of the kernel's ticks.
near "$(total_of "process/sh-$chosen/cpu")" $(($(growth '[(]sh[)]' 14) + $(growth '[(]sh[)]' 15))) 1
near "$(track "process/sh-$chosen/rss" 'last.fields.value')" $((pages * 4096)) 1

claim "rates add up to the growth of the kernel's totals"
near "$(total_of net/lo/received)" "$(growth lo: 2)" 1
near "$(total_of disk/loop0/written)" $(($(growth loop0 10) * 512)) 1
near "$(track memory/available 'last.fields.value')" $(($(awk '/MemAvailable/ { print $2 }' after) * 1024)) 2

claim "what the board lacks is left out"
lacks run.json temperature/
lacks run.json /frequency
