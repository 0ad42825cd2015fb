#!/usr/bin/env bash
# The kernel's log and busybox's, floods, triggers and an oops.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/log_lines.sh
. "$(dirname "$0")/../support/log_lines.sh"

claim "each line of the kernel's log is there with its own stamp, and klogd does not repeat it"
guest 'syslogd -C64; klogd; until_true logread >/dev/null 2>&1'
start_recording run "${board[@]}" --no-symbols --logs -e markers
guest 'workload log 20; logger -p daemon.err -t "app[77]" "in memory"'
eventually has_line run 'in memory'
guest 'killall klogd syslogd; until_true none_named syslogd klogd; syslogd; until_true test -s /var/log/messages
	logger -p user.warning -t app "in a file"'
eventually has_line run 'in a file'
stop_recording run
guest 'killall syslogd; until_true none_named syslogd; rm /var/log/messages'
holds run.json 'map(select(.text | test("kes line"))) | length == 20 and all(.fields.origin == "kernel" and .fields.approximate_time != true)'

claim "syslogd's lines come from its memory, and after a restart from its file"
holds run.json 'map(select(.fields.tag == "app") | [.pid, .fields.origin, .fields.level, .fields.message, .fields.approximate_time]) ==
	[[77, "syslog", "err", "in memory", true], [0, "syslog", "warning", "in a file", true]]'

claim "a command's path has the lines of its time"
exits 0 '' kestrace record "${board[@]}" --no-symbols --logs -o path.kes -- sh -c 'echo "<4>on the way" >/dev/kmsg; sleep 0.01'
exits 0 '' kestrace path path.kes --json
holds out '.[0].logs | any(.message == "on the way" and .level == "warning")'

claim "a flood pushes no event out of a ring; each of its lines is kept or counted; an error and the trigger's line stay"
echo 'logs { kernel: true buffer_size_kb: 64 }' >config
start_recording ring "${board[@]}" --no-symbols -c config --ring 64K "${seeks[@]}" --trigger 'log:it * now' --after 1h
guest 'workload count 100; echo "<3>an error" >/dev/kmsg'
# dmesg is about to lose what the other tests have left there, which halt.sh checks.
guest 'dmesg -c >>/tmp/earlier.log; workload flood 4000; echo "it happens now" >/dev/kmsg'
eventually grep -q 'triggered by the log line it happens now' ring.err
stop_recording ring
holds ring.json "$seek_numbers == [range(100)]"
holds ring.json 'any(.fields.message == "an error" and .fields.level == "err") and any(.fields.message == "it happens now")'
holds ring.json 'map(select(.event == "log_gap").fields.lost) as $lost | ($lost | add) > 3000 and
	($lost | add) + (map(select(.event == "log")) | length) >= 4002'
holds ring.json 'map(.ts) == (map(.ts) | sort)'
has ring.err 'log lines were dropped'
guest 'dmesg -c >/dev/null'

claim "the summary has an oops and a repeated warning, with their source lines"
need_modules
source=$root/test/guest/module/kes_fault.c
start_recording oops "${board[@]}" --no-symbols --logs -e markers
guest 'insmod /opt/kes_fault.ko; cd /sys/module/kes_fault/parameters; echo 1 >warn; echo 1 >warn; echo 1 >oops'
eventually has_arrived oops 'map(select(.fields.message // "" | startswith("---[ end trace"))) | length == 3'
stop_recording oops
# An oops turns the top-level buffer off.
guest 'until_true none_named kes_fault; dmesg -c >/dev/null; echo 1 >tracing_on'
exits 0 '' kestrace summary oops.kes --json --debug-dir "$share/opt"
holds out '.[0].log_errors | map(select(.oops) | [.count, (.function | sub("[+].*"; "")), (.source | sub(".*/"; ""))]) ==
	[[2, "fault_warn", "kes_fault.c:\($warn)"], [1, "fault_write", "kes_fault.c:\($write)"]]' \
	--arg warn "$(marked "$source" warn)" --arg write "$(marked "$source" write)"
exits 0 '' kestrace summary oops.kes --debug-dir "$share/opt"
grep -qE "fault_write.*kes_fault.c:$(marked "$source" write)\$" out || fail "no source line in: $(cat out)"
has out ' kthread+0x'
