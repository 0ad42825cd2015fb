#!/usr/bin/env bash
# Usage: demo.sh [--keep]
#
# Builds kestrace, boots an arm64 board in QEMU, records a short workload on it through the session
# socket, and shows the result. It first installs the Debian packages that it needs. --keep leaves
# the board running for an hour, to try your own commands on.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

case ${1-} in
"" | --keep) ;;
-h | --help)
	usage
	exit 0
	;;
*)
	usage >&2
	die "unknown argument '$1'"
	;;
esac
cd "$root"
folder=build/demo
kestrace=build/host/bin/kestrace
board=build_scripts/guest/board.sh

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

build_scripts/build.sh host arm64
say "booting the arm64 board"
"$board" stop $folder
rm -rf $folder
mkdir -p $folder/share/opt/bin
cp build/arm64/bin/kestraced-static $folder/share/opt/bin
quietly $kestrace keygen $folder/share/key
trap '"$board" stop $folder' EXIT
"$board" start $folder arm64 3600

# The workload waits until the session has enabled its events.
"$board" run $folder '
	kestraced-static --listen tcp://0.0.0.0 --key-file /share/key >/tmp/log 2>&1 &
	until grep -q listening /tmp/log; do sleep 0.1; done
	(
		cd /sys/kernel/tracing
		until grep -qs 1 instances/*/events/timer/hrtimer_start/enable && grep -qs 1 instances/*/tracing_on; do
			sleep 0.2
		done
		echo "compressing begins" >trace_marker
		gzip </bin/busybox | head -c 100000 | md5sum
		echo "compressing ends" >trace_marker
	) >/dev/null 2>&1 &'
target=("tcp://127.0.0.1:$(cat $folder/port)" --key-file "$folder/share/key")

show $kestrace record "${target[@]}" -d 3s -e sched -e irq -e hrtimer_start -e markers -o $folder/demo.kes
show $kestrace info $folder/demo.kes
show $kestrace report $folder/demo.kes -e markers -e sched_process_exec
printf '\n$ %s | head\n' "$kestrace report $folder/demo.kes --comm gzip"
$kestrace report $folder/demo.kes --comm gzip | sed -n 1,10p

printf '\nThe capture is %s. Read it with:\n  %s report %s | less -S\n' "$root/$folder/demo.kes" $kestrace $folder/demo.kes
if [ "${1-}" = --keep ]; then
	trap - EXIT
	printf 'The board is still running. Record it, run a command on it, and stop it with:\n'
	printf '  %s\n' "$kestrace record ${target[*]} -e syscalls --print" "$board run $folder 'ls /'" "$board stop $folder"
fi
