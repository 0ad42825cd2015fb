#!/usr/bin/env bash
# A session with no host, on a real kernel: triggers while its spool is full, and the end of the login that started it.
# shellcheck disable=SC2016 # the board has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

echo 'spool_size_kb: 16' >config
listed() { kestrace sessions "${board[@]}" --json | jq -se "$1" >/dev/null; }
# start_full ARGUMENT...: sets `id` to a session whose worker waits for the spool, and `written` to the number of markers.
start_full() {
	id=$(kestrace record "${board[@]}" --no-symbols -c config --detach --buffer-size 64K -e markers "$@")
	written=0
	until listed '.[0].held_bytes >= 16384'; do write_markers; done
	# The worker's socket takes up to 64 KiB more, and then its buffers overflow.
	for _ in 1 2 3; do write_markers; done
}
write_markers() {
	# On one CPU, so that only one buffer has to overflow.
	guest 'taskset -p 1 $$ >/dev/null
		head -c 75000 /dev/urandom | base64 -w 1000 | while read -r line; do echo "$line" >trace_marker; done'
	written=$((written + 100))
}
fetch() {
	exits 0 '' kestrace attach "${board[@]}" "$id" --stop -o run.kes
	agrees_with_views err run.kes
	kestrace report --json run.kes >run.json
	kestrace info --json run.kes >info.json
}

claim "a marker is noticed, with its own time, and every marker before it is recorded or counted"
start_full --trigger 'marker:frame * dropped'
guest 'echo frame 8 dropped >trace_marker'
eventually listed '.[0] | .state == "ended" and .trigger == "the marker frame 8 dropped"'
fetch
holds run.json '.[-2:] | map(.event) == ["print", "trigger"] and .[0].ts == .[1].ts'
holds info.json ".[0] | .lost > 0 and .events + .lost == $written + 1 and .warnings == []"

claim "so is an event"
start_full --trigger 'signal_generate if sig == 10'
guest "trap '' USR1; kill -USR1 \$\$"
eventually listed '.[0] | .state == "ended" and .trigger == "signal/signal_generate if sig == 10"'
fetch
holds run.json '(map(.event) | index("signal_generate") - index("trigger") | fabs) == 1'

claim "a session leaves the cgroup of the login that started it, with its workers"
scope=/sys/fs/cgroup/session-7.scope
guest "mount -t cgroup2 none /sys/fs/cgroup; mkdir $scope; killall kestraced
	until_true none_named kestraced; serve kestraced $listening; pidof kestraced >$scope/cgroup.procs"
id=$(kestrace record "${board[@]}" --no-symbols --ring 64K -e markers --detach)
guest "kill -KILL \$(cat $scope/cgroup.procs); until_true rmdir $scope 2>/dev/null; umount /sys/fs/cgroup
	echo after the logout >trace_marker; serve kestraced $listening"
fetch
has run.json 'after the logout'
