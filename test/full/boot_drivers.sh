#!/usr/bin/env bash
# A module's init is the slow initcall, its driver's probes end in every way, and the init script has kestraced record the boot.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/traced_boot.sh
. "$(dirname "$0")/../support/traced_boot.sh"

"$root/build_scripts/guest/modules.sh" "$BOARD" "$root/test/guest/module_boot" rootfs
mkdir rootfs/etc/default
cp "$root/build/$board_build/bin/kestraced-static" "$root/packaging/S90kestraced" rootfs/etc
printf '%s\n' KESTRACED=/etc/kestraced-static 'KESTRACED_OPTIONS="-c /etc/boot.txt -o /boot.kes"' >rootfs/etc/default/kestraced
kestrace record --since-boot --off-cpu --print-config >rootfs/etc/boot.txt
script /etc/init.d/S10early 'true'
script /etc/init.d/S20slow 'for _ in 1 2 3 4; do sleep 0.2; done'
script /etc/init.d/getty 'true'
script /first "$prepare" 'insmod /kes_boot.ko' 'for script in /etc/init.d/S*; do $script & done; wait' /etc/init.d/getty 'exec /init 3>&-'
boot_with "$(kestrace boot-args)" rdinit=/first
guest 'sh /etc/S90kestraced start; sleep 0.1; sh /etc/S90kestraced stop; cp /boot.kes /share; cat set_event' >left
empty "$(cat left)"

claim "the path ends at the getty, and names the module's init and then the slow script"
kestrace path --json "$share/boot.kes" >path.json
is_whole_path path.json "$share/boot.kes"
holds path.json '.[0].argv == ["/etc/init.d/getty"]'
same "$(path_names path.json | grep 'kes_boot\|^/' | xargs)" 'init_module [kes_boot] /etc/init.d/S20slow'

claim "each probe has its outcome"
kestrace summary --json "$share/boot.kes" >summary.json
same "$(jq -r '.driver_probes[] | select(.driver == "kes_boot") | "\(.device) \(.outcome) \(.error) \(.deferrals)"' summary.json | sort | xargs)" \
	'kes_boot.0 bound null 1 kes_boot.1 failed -5 0 kes_boot.2 declined -19 0 kes_boot.3 bound null 0'
holds summary.json '.[0] | .module_loads[0] as $load | .driver_probes[0] as $probe | .initcalls[0] as $init
	| $probe.device == "kes_boot.3" and $probe.ns >= 3e8 and $init.name == "init_module [kes_boot]" and $init.ns >= $probe.ns + 7e8
	and $load.name == "kes_boot" and $load.init_ns == $init.ns and $load.ns > $init.ns'

claim "the boot's switches have stacks from the takeover on, and none before"
kestrace report --json "$share/boot.kes" >run.json
holds run.json '(map(select(.event == "sched_process_exec" and (.fields.filename | test("kestraced-static")))) | first.ts) as $start
	| map(select(.event == "kernel_stack" or .stack)) | length > 0 and all(.ts > $start)'
kestrace summary "$share/boot.kes" >tables 2>err
has err "sched/sched_switch is recorded since the boot, so its stacks have only the kernel's frames"
