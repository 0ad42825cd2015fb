#!/usr/bin/env bash
# In a suspend to RAM the kernel's clock stands still, and the session's does not.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/log_lines.sh
. "$(dirname "$0")/../support/log_lines.sh"

claim "lines lie between their markers on both sides of a suspend"
start_recording run "${board[@]}" --no-symbols --logs -e markers -e suspend_resume
if [ "$board_arch" = amd64 ]; then
	suspend_board 'workload log 20 && echo +5 >/sys/class/rtc/rtc0/wakealarm && echo mem >state && workload log 20'
else
	# No clock stops on this board, but its devices go down and up.
	suspend_board 'workload log 20 && echo processors >pm_test && echo disk >state && echo none >pm_test && workload log 20'
fi
stop_recording run
lines_lie_between_markers run.json 40
[ "$board_arch" = amd64 ] || exit 0

claim "the kernel's own lines are on the right side of the sleep"
kestrace info --json run.kes >info.json
holds info.json '.[0].suspends[0].slept_ns > 1e9'
holds run.json 'def at($text): map(select(.event == "log" and (.fields.message | startswith($text))))[0].ts;
	at("Enabling non-boot CPUs") - at("Disabling non-boot CPUs") > $info[0].suspends[0].slept_ns' --slurpfile info info.json
