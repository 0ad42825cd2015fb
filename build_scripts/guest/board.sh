#!/usr/bin/env bash
# Usage: board.sh start FOLDER BOARD [SECONDS]   boot; it is killed after SECONDS (900)
#        board.sh run FOLDER SCRIPT              run shell text on it, as root
#        board.sh stop FOLDER
#
# Drives one QEMU board, whose files live in FOLDER. docs/development.md lists the boards.
# FOLDER/share is the board's /share, and what
# FOLDER/share/opt holds at boot becomes its /opt. FOLDER/port names the loopback port that leads
# to the board's port 7717. The board can reach no network. $BOARD_OPTIONS, if set, are further
# options for QEMU, such as "-smp 4", and $BOARD_ARGUMENTS further ones for the kernel.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/targets.sh
. "$(dirname "$0")/../lib/targets.sh"

alive() {
	[ -s "$folder/pid" ] && grep -qsaF "$folder/share" "/proc/$(cat "$folder/pid")/cmdline"
}

# await FILE SECONDS PID: waits for the board to write FILE. Fails after SECONDS, or when QEMU's process has ended.
# It starts no process while it waits, which would take CPU time from the board.
await() {
	local deadline=$((SECONDS + $2)) silent
	exec {silent}<> <(:)
	until [ -s "$1" ]; do
		[ -d "/proc/$3" ] && [ $SECONDS -lt $deadline ] || return 1
		read -r -t 0.01 -u "$silent" || true
	done
}

launch() {
	local image=$1 seconds=$2 port=$3 options
	shift 3
	read -ra options <<<"${BOARD_OPTIONS-}"
	timeout -s KILL "$seconds" "$1" -smp 2 -m 768 "${@:2}" -nodefaults -display none -no-reboot -serial stdio \
		-pidfile "$folder/pid" -kernel "$image/vmlinuz" -initrd "$image/initramfs" \
		-append "$arguments panic=-1 quiet cryptomgr.notests ${BOARD_ARGUMENTS-}" \
		-netdev "user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:$port-:7717" \
		-device "virtio-net-$bus,netdev=net$no_rom" \
		-fsdev "local,id=share,path=${folder//,/,,}/share,security_model=none" \
		-device "virtio-9p-$bus,fsdev=share,mount_tag=share" "${options[@]}" \
		<>"$folder/console.in" >"$folder/console.log" 2>&1 &
}

# Debian 12's QEMU can loop for ever in a MIPS CPU's timer while it counts instructions. Debian 13's does not.
mips_emulator() {
	local folder
	if [ "$(own_suite)" = bookworm ]; then
		folder=$(foreign_suite=trixie runnable_packages qemu-system-mips)
		echo "$folder/usr/bin/qemu-system-mipsel"
	else
		need_packages qemu-system-mips
		echo qemu-system-mipsel
	fi
}

start() {
	local image qemu port arguments=console=ttyAMA0 bus=device no_rom='' package=qemu-system-arm
	choose_board "$1"
	case $arch in
	arm64) qemu=(qemu-system-aarch64 -M virt -cpu cortex-a72) ;;
	armhf) qemu=(qemu-system-arm -M "virt,highmem=off" -cpu cortex-a15) ;;
	riscv64) qemu=(qemu-system-riscv64 -M virt) arguments=console=ttyS0 package=qemu-system-misc ;;
	mipsel)
		qemu=("$(mips_emulator)" -M malta -vga none -smp 1)
		arguments=console=ttyS0 bus=pci no_rom=,romfile= package=
		;;
	s390x) qemu=(qemu-system-s390x -M s390-ccw-virtio) arguments=console=ttysclp0 bus=ccw package=qemu-system-misc ;;
	# On a busy machine, the kernel's check of its timer would fail.
	amd64) qemu=(qemu-system-x86_64 -M pc) arguments="console=ttyS0 no_timer_check" bus=pci package=qemu-system-x86 ;;
	esac
	[ "$1" != arm64-16k ] || qemu[-1]=max,pauth-impdef=on,sve=off
	[ -z "$package" ] || need_packages "$package"
	image=$("$root/build_scripts/guest/image.sh" "$1")
	stop
	rm -rf "$folder"/{console.in,share/ready,share/jobs}
	mkdir -p "$folder"/share/{jobs,opt}
	mkfifo "$folder/console.in"
	for _ in 1 2 3 4 5; do
		port=$((20000 + RANDOM % 10000))
		launch "$image" "${2:-900}" "$port" "${qemu[@]}"
		if await "$folder/share/ready" 300 $!; then
			echo "$port" >"$folder/port"
			return 0
		fi
		grep -q 'host forwarding' "$folder/console.log" || break
	done
	stop
	tail -n 30 "$folder/console.log" >&2
	die "the $1 board did not boot"
}

run() {
	local job
	alive || die "no board is running in $folder"
	job=$(mktemp "$folder/share/jobs/XXXXXXXX")
	printf '%s\n' "$1" >"$job"
	echo "${job##*/}" 1<>"$folder/console.in"
	if ! await "$job.status" 300 "$(<"$folder/pid")"; then
		tail -n 30 "$folder/console.log" >&2
		die "the board did not finish: $1"
	fi
	cat "$job.out"
	cat "$job.err" >&2
	return "$(<"$job.status")"
}

stop() {
	if alive; then
		kill -KILL "$(cat "$folder/pid")"
		while alive; do sleep 0.05; done
	fi
	rm -f "$folder/pid"
}

case ${1-}:$# in
start:[34] | run:3 | stop:2)
	[ -d "$2" ] || mkdir -p "$2"
	folder=$(cd "$2" && pwd)
	"$1" "${@:3}"
	;;
*)
	usage >&2
	exit 2
	;;
esac
