#!/usr/bin/env bash
# The boot's path under systemd, whose pid 1 waits in epoll.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/traced_boot.sh
. "$(dirname "$0")/../support/traced_boot.sh"

units=rootfs/etc/systemd/system
mkdir -p $units
# unit NAME PROGRAM [EARLIER_UNITS]
unit() {
	printf '%s\n' '[Unit]' DefaultDependencies=no "Wants=${3-}" "After=${3-}" '[Service]' Type=oneshot "ExecStart=$2" \
		"StandardInput=${4-null}" StandardOutput=null >"$units/$1.service"
}
script /etc/init.d/S10early 'true'
script /etc/init.d/S20slow 'for _ in 1 2 3 4 5 6; do sleep 0.5; done'
script /etc/init.d/S30late 'true'
script /etc/init.d/app 'true'
for name in S10early S20slow S30late; do
	unit $name /etc/init.d/$name
done
unit app /etc/init.d/app 'S10early.service S20slow.service S30late.service'
unit board /init app.service tty
script /first '/bin/busybox --install -s /bin; exec /lib/systemd/systemd --unit board.service'
boot_with "$(kestrace boot-args)" rdinit=/first
same "$(guest "serve kestraced $listening; cat /proc/1/comm")" systemd
exits 0 ' 0 lost' kestrace record "${board[@]}" --since-boot -d 1ms -o run.kes

claim "the path goes from the kernel's first event through the slow service"
kestrace path --json run.kes --task app >path.json
is_whole_path path.json run.kes
same "$(path_names path.json | grep '^/')" /etc/init.d/S20slow
