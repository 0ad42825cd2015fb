# shellcheck shell=bash
# For tests that reset their board. Each boots one of its own, whose memory survives that, and stops it at its end.
# The board arm64 leaves the end of its memory to ramoops. A newer one has the arguments of `boot-args --persist`,
# and another KASLR offset in each boot.
# shellcheck source=test/support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

mkfifo monitor.in monitor.out
export MORE_BOARD_OPTIONS='-action reboot=reset -monitor pipe:monitor' MORE_BOARD_ARGUMENTS=mem=704M
if [ "${BOARD:?ctest sets this}" != arm64 ]; then
	MORE_BOARD_OPTIONS+=' -machine dtb-randomness=off -cpu max,pauth-impdef=on,sve=off'
	MORE_BOARD_ARGUMENTS=$(kestrace boot-args --persist --ring 2M 2>/dev/null)
fi
trap '"$root/build_scripts/guest/board.sh" stop "$BOARD_DIR"; finish' EXIT
MORE_BOARD_OPTIONS=${MORE_BOARD_OPTIONS/pipe:/pipe:$PWD/} bash "$root/test/guest/boot.sh"
# shellcheck source=test/support/guest.sh
. "$root/test/support/guest.sh"

# crash SCRIPT: runs shell text that ends in a panic, and waits for the next boot.
crash() {
	rm "$share/ready"
	printf '. /opt/on_board.sh; %s\n' "$1" >"$share/jobs/crash"
	echo crash 1<>"$BOARD_DIR/console.in"
	eventually test -s "$share/ready"
}

# Resets the board as a watchdog would, and waits for the next boot.
reset_unwarned() {
	rm "$share/ready"
	echo system_reset 1<>monitor.in
	eventually test -s "$share/ready"
}

# oops SCRIPT: runs it, and then loads a module whose init oopses, which makes the kernel panic.
oops() {
	"$root/build_scripts/guest/modules.sh" "$BOARD" "$root/test/guest/module_oops" "$share"
	crash "echo 1 >/proc/sys/kernel/panic_on_oops; $1; insmod /share/kes_oops.ko"
}

# recover NAME [ARGUMENT...]: leaves NAME.kes, its events in NAME.json, and its facts in NAME.info.
recover() {
	exits 0 "wrote $1.kes" kestrace recover "${board[@]}" -o "$1.kes" "${@:2}"
	mv err "$1.err"
	kestrace report --json "$1.kes" >"$1.json" 2>/dev/null
	kestrace info --json "$1.kes" >"$1.info" 2>/dev/null
}

# latest_first_event CAPTURE: of the CPUs' first events, the time of the latest.
latest_first_event() {
	kestrace report --json "$1" -e '!logs' 2>/dev/null |
		jq -s 'map(select(.system != "kestrace" and .pid != null and .fields != null)) | group_by(.cpu) | map(.[0].ts) | max'
}

# For jq: whether the seeks of `workload hop $count` that each CPU has are the last that it made, with none missing.
# shellcheck disable=SC2016
export ends_whole='map(select(.event == "sys_enter" and .fields.args[0] == 77)) as $seeks | all(0, 1; . as $cpu |
	($seeks | map(select(.cpu == $cpu) | .fields.args[1])) as $got |
	($got | length) > 0 and $got == [range($count) | select((. / 1000 | floor) % 2 == $cpu)][-($got | length):])'
