#!/usr/bin/env bash
# Puts the programs for a board into its shared folder, and boots it.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

"$root/build_scripts/guest/board.sh" stop "$BOARD_DIR"
rm -rf "$share"
mkdir -p "$share/opt"
objects=$root/build/obj/$board_build/test
cp -r "$root/build/$board_build"/{bin,lib} "$objects/tools/plugins" "$root/test/guest/on_board.sh" "$share/opt"
cp "$objects/tools"/{workload,relay} "$share/opt/bin"
if [[ $BOARD_DIR = *-icount ]]; then
	# An instruction takes 4 ns. One CPU: of several, QEMU would starve some for milliseconds.
	# A MIPS kernel measures its CPU's rate by the calendar clock, so that counts instructions too.
	export BOARD_OPTIONS='-smp 1 -icount shift=2 -rtc clock=vm'
else
	# Both CPUs take turns on one thread. With a thread each, one spins whenever a busy workstation holds up the other.
	# The 32-bit kernel does not yield while it waits for the other CPU, and does not boot that way.
	[ "$board_arch" != arm64 ] || export BOARD_OPTIONS='-accel tcg,thread=single'
fi
# No test needs these defences, and they are slow under emulation. So is waiting for RCU at each change to tracefs.
export BOARD_ARGUMENTS='mitigations=off kpti=0 init_on_alloc=0 randomize_kstack_offset=off audit=0 rcupdate.rcu_expedited=1'
# This kernel logs a WARNING when it parses init_on_alloc.
[ "$BOARD" != armhf-5.10 ] || BOARD_ARGUMENTS=${BOARD_ARGUMENTS/init_on_alloc=0 /}
# Without this, its kernel cannot be probed safely.
[ "$BOARD" != mipsel ] || BOARD_ARGUMENTS+=' rcutree.use_softirq=0'
# For a test that boots a board of its own.
export BOARD_OPTIONS="${BOARD_OPTIONS-} ${MORE_BOARD_OPTIONS-}"
BOARD_ARGUMENTS+=" ${MORE_BOARD_ARGUMENTS-}"
# Otherwise the clock that stamps the kernel's log can stand still for a tick.
[ "$BOARD" != amd64 ] || BOARD_ARGUMENTS+=' tsc=reliable'
kestrace keygen "$share/key"
"$root/build_scripts/guest/board.sh" start "$BOARD_DIR" "$BOARD" 3000
guest 'insmod /modules/loop.ko; uname -a'
