#!/usr/bin/env bash
# 10,000 numbered events reach the host.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

claim "each arrives once, in order, with its values, task and CPU"
pid=$(guest 'held hop 10000')
start_recording run "${board[@]}" --no-symbols -e raw_syscalls --pid "$pid"
guest "release $pid"
stop_recording run
jq -r --argjson id "$lseek" 'select(.event == "sys_enter" and .fields.id == $id) |
	"\(.fields.args[0:3] | join(" ")) \(.pid) \(.comm) \(.cpu)"' run.json >got
awk -v pid="$pid" -v cpus="$(guest nproc)" 'BEGIN {
	for (n = 0; n < 10000; n++)
		print 77, n, n * 40503 % 65536, pid, "workload", int(n / 1000) % cpus
}' >expected
same_files got expected
holds run.json "all(.pid == $pid) and (map(.ts) | . == sort)"
holds run.json "map(select(.event == \"sys_exit\" and .fields.id == $lseek) | .fields.ret) | length == 10000 and all(. == -9)"

claim "the text report has them too, and Ctrl-C left a complete capture"
kestrace report run.kes >text
case $BOARD in
armhf-5.10) flags=4 ;;
arm64-rt) flags=7 ;;
*) flags=5 ;;
esac
same "$(grep -cE "^ +workload-$pid +\[00[01]\] [^ ]{$flags} +[0-9]+\.[0-9]{6}: sys_enter: NR $lseek \(4d, " text)" 10000
kestrace info --json run.kes >info.json
holds info.json ".[0] | .complete and .lost == 0 and .warnings == [] and .events == $(wc -l <run.json)"

claim "the same holds through the Unix socket"
restart_daemon kestraced
same "$(guest 'stat -c "%a %U" /run/kestraced.sock')" "600 root"
guest 'relay tcp://0.0.0.0:7717 unix:/run/kestraced.sock 0 0 >/tmp/relay.out 2>&1 & until_true test -s /tmp/relay.out'
relay "unix:$PWD/socket" "$address" 0 0 >/dev/null &
eventually test -S socket
start_recording socket "unix:$PWD/socket" --no-symbols "${seeks[@]}"
guest "release \$(held seek 10000)"
stop_recording socket
holds socket.json "$seek_numbers == [range(10000)]"
