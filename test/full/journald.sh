#!/usr/bin/env bash
# The journal, from a real journald.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/log_lines.sh
. "$(dirname "$0")/../support/log_lines.sh"

guest 'echo 0123456789abcdef0123456789abcdef >/etc/machine-id; mkdir -p /run/systemd/journal; mount -t cgroup2 none /sys/fs/cgroup
	/lib/systemd/systemd-journald >/tmp/journald.log 2>&1 </dev/null &
	until_true test -S /run/systemd/journal/dev-log; ln -sf /run/systemd/journal/dev-log /dev/log; logger too early'
trap 'guest "killall systemd-journald; until_true none_named systemd-journald; umount /sys/fs/cgroup; rm -r /dev/log /run/systemd/journal /run/log"; finish' EXIT

claim "a line has its sender, its level and the time at which it was sent, even as the command's last act"
exits 0 '' kestrace record "${board[@]}" --no-symbols --logs -e markers -e syscalls/sys_enter_read -o run.kes -- sh -c '
	workload log 5; cd /sys/kernel/tracing; echo first >trace_marker; logger -p user.err -t app "it failed"; echo last >trace_marker'
kestrace report --json run.kes >run.json
holds run.json 'map(select(.event == "print" or .fields.origin == "journal") | .fields.message // .fields.buf | rtrimstr("\n"))[-3:] ==
	["first", "it failed", "last"]'
holds run.json 'map(select(.fields.tag == "app")) | length == 1 and
	(.[0] | .comm == "logger" and .fields.level == "err" and .fields.approximate_time == false)'
lacks run.json 'too early'

claim "the kernel's lines come once"
lines_lie_between_markers run.json 5

claim "journalctl's work is not in the trace"
holds run.json 'any(.event == "sys_enter_read") and all(.event != "sys_enter_read" or (.comm | test("journalctl|kestraced") | not))'

claim "a line with binary bytes is a trigger"
start_recording fired "${board[@]}" --no-symbols -e markers --trigger 'log:app: odd*'
guest 'logger -t app "$(printf "odd \001 byte")"'
await_recording fired
holds fired.json 'any(.fields.message == "odd \u0001 byte")'

claim "journalctl dies with a worker that is killed"
helpers() { guest 'grep -las "^journalctl" /proc/[0-9]*/cmdline || true'; }
has_no_helper() { [ -z "$(helpers)" ]; }
empty "$(helpers)"
start_recording killed "${board[@]}" --no-symbols -e markers --logs
helper=$(helpers)
guest "kill -KILL \$(awk '\$1 == \"PPid:\" { print \$2 }' ${helper%cmdline}status)"
eventually has_no_helper
stop_recording killed 3
empty "$(guest 'ls -d /run/kestrace-* 2>/dev/null || true')"
