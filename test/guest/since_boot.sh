#!/usr/bin/env bash
# A boot with a slow initcall, and a slow init script among parallel ones. A shell is init on ARM, and busybox's on arm64.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/traced_boot.sh
. "$(dirname "$0")/../support/traced_boot.sh"
# shellcheck source=test/support/perfetto.sh
. "$root/test/support/perfetto.sh"

# populate_rootfs takes long to unpack this.
head -c 48M /dev/zero >rootfs/ballast
script /etc/init.d/S10early 'true'
script /etc/init.d/S20slow 'for _ in 1 2 3 4; do sleep 0.2; done'
script /etc/init.d/S30late 'sleep 0.02'
script /etc/init.d/app 'true'
script /etc/init.d/counter 'n=0; while :; do echo "n=$((n += 1))" >&3; sleep 0.05; done'
script /etc/init.d/rcS "$prepare" 'for script in /etc/init.d/S*; do $script & done; wait' '/etc/init.d/app; echo "all is ready" >&3' \
	'/etc/init.d/counter &'
if [ "$board_arch" = armhf ]; then
	script /first '/etc/init.d/rcS' 'exec /init'
else
	script /first 'exec /bin/busybox init'
	printf '%s\n' ::sysinit:/etc/init.d/rcS ::once:/init >rootfs/etc/inittab
fi
boot_with "$(kestrace boot-args)" initramfs_async=0 rdinit=/first
guest "dmesg; serve kestraced $listening" >dmesg

claim "a start that is refused leaves the boot's events where they are"
fails_to_start 'no event "sched/swich"' --since-boot -e sched/swich
fails_to_start 'every task and CPU' --since-boot --pid 1
fails_to_start 'would clear its events' --since-boot --clock boot
guest 'echo 1 >events/oom/mark_victim/enable'
fails_to_start 'oom/mark_victim is enabled' --since-boot
guest 'echo 0 >events/oom/mark_victim/enable; echo "oom_score_adj == 0" >events/task/task_rename/filter'
fails_to_start 'task_rename/filter is set' --since-boot
reader=$(guest 'echo 0 >events/task/task_rename/filter; exec 4<trace_pipe; sleep 1000 >/dev/null 2>&1 & echo $!')
fails_to_start 'is reading it' --since-boot
guest "kill $reader; until_true is_gone $reader"

claim "no event is lost at the takeover, and the recording goes on"
start_recording run "${board[@]}" --since-boot -e signal_generate -e workqueue_execute_start,workqueue_execute_end
guest 'echo "after the takeover" >trace_marker; kill -CONT $$'
is_counting_on() {
	{ kestrace report -e markers run.kes 2>/dev/null || true; } | sed -n '/after the takeover/,$p' | grep -q ' n='
}
eventually is_counting_on
stop_recording run
has run.err ' 0 lost'
holds run.json 'map(.fields.buf? // empty | capture("^n=(?<n>[0-9]+)").n | tonumber) | length > 1 and . == [range(1; length + 1)]'
holds run.json 'any(.event == "signal_generate") and any(.event == "log" and (.fields.message | startswith("Linux version")))'
holds run.json 'any(.comm == "S10early") and all(.[] | select(.event == "sched_switch"); .comm != "<...>")'
# A later module lies where an earlier one's init was.
holds run.json 'map(select(.event == "initcall_start" and .pid > 1)) | length > 3'
kestrace report -e initcall_start run.kes | grep insmod >inits
lacks inits '+0x'

claim "the tracing is then off, and its memory is free"
same "$(guest 'until_true grep -q 1 options/overwrite; cat set_event; echo $(($(cat buffer_size_kb) / 100))')" 14
fails_to_start "an earlier session has taken this boot's events" --since-boot

claim "the summary has the initcalls, probes and modules that the kernel logged"
kestrace summary --json run.kes >summary.json
sed -n 's/.* initcall \([A-Za-z0-9_.]*\)+[^ ]* returned \(-*[0-9]*\) after .*/\1 \2/p' dmesg | sort >logged
jq -r '.initcalls[] | select(.level != "module") | "\(.name) \(.result)"' summary.json | sort >listed
# The kernel logs none of the console's.
empty "$(comm -23 logged listed)"
[ "$(wc -l <logged)" -gt 300 ] || fail "the kernel logged few initcalls"
slow_us=$(sed -n 's/.* initcall populate_rootfs+.* after \([0-9]*\) usecs/\1/p' dmesg)
holds summary.json '.[0].initcalls[0] | .name == "populate_rootfs" and (.ns / 1000 / $us - 1 | fabs) < 0.03' --argjson us "$slow_us"
same "$(jq '[.driver_probes[].count] | add' summary.json)" "$(grep -c 'probe of .* returned' dmesg)"
holds summary.json '.[0].driver_probes | any(.device == "9000000.pl011" and .driver == "uart-pl011" and .outcome == "bound" and .ns > 0)'
same "$(jq -r '.module_loads[] | select((.result // 0) == 0 and .ns > (.init_ns // 0)) | .name' summary.json | sort)" "$(guest 'cut -d" " -f1 /proc/modules' | sort)"
holds summary.json '.[0].notes | any(test("added .*signal/signal_generate.* at"))'

claim "the shares of what was added are of the time since then"
# JSON rounds a share to three decimals.
holds summary.json '.[0] | (.notes[] | capture("added .* at (?<at>[0-9.]+);").at | tonumber * 1e9) as $takeover
	| .slices | map(select(.track == "workqueue"))[0] | (.percent - 100 * .total_ns / ($last - $takeover) | fabs) <= 0.0005 + 0.01 * .percent' \
	--argjson last "$(jq -s 'map(select(.event != "log").ts) | max' run.json)"

claim "the path names the slow initcall and then the slow script, whichever end it is given"
for end in '--task=app' '--marker=all is*' --top=8; do
	kestrace path --json run.kes "$end" >path.json
	is_whole_path path.json run.kes
	same "$(path_names path.json | grep -x 'populate_rootfs\|/.*' | xargs)" 'populate_rootfs /etc/init.d/S20slow'
done
holds path.json '.[0].comm == "kestraced"'
if has_engine; then
	kestrace export run.kes -o run.pftrace 2>/dev/null
	is run.pftrace "select min(ts), sum(dur), sum(slice.name glob 'populate_rootfs: *') > 0 from slice join track on track_id = track.id
		where track.name = 'Critical path'" "$(jq -r '"\(.from_ns),\(.ns),1"' path.json)"
else
	echo "SKIPPED: Perfetto's engine, which TRACE_PROCESSOR does not name"
fi
kestrace path run.kes --task app | sed -n '/^Whom/,$p' >turns
same "$(grep -o 'initcall populate_rootfs\|S20slow' turns | uniq | xargs)" 'initcall populate_rootfs S20slow'
exits 1 "no marker's whole text" kestrace path run.kes --marker ready
