#!/usr/bin/env bash
# Usage: demo.sh [--keep]
#
# Builds kestrace, boots an arm64 board in QEMU, and records two stripped programs on it: a real-time thread
# that is late twice, and one that computes. It ends with the summary, and a page to open in a browser. It
# first installs the Debian packages that it needs. --keep leaves the board running for an hour, to try your
# own commands on.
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

# Prints the command as it would be typed, and runs it.
show() {
	local word typed=
	for word in "$@"; do
		[[ $word != *' '* ]] || word=${word@Q}
		typed+=" $word"
	done
	printf '\n$%s\n' "$typed"
	"$@"
}

build_scripts/build.sh host arm64
say "booting the arm64 board"
"$board" stop $folder
rm -rf $folder
mkdir -p $folder/share/opt/bin $folder/debug
for program in late split; do
	aarch64-linux-gnu-gcc -O2 -g -D_GNU_SOURCE -DTHROUGH_LIBC test/programs/$program.c -o $folder/debug/$program
	aarch64-linux-gnu-strip $folder/debug/$program -o $folder/share/opt/bin/$program
done
debug=(--sysroot "$(build_scripts/guest/libc_files.sh arm64)" --debug-dir "$folder/debug")
cp build/arm64/bin/kestraced-static $folder/share/opt/bin
cp build/arm64/bin/kestraced-static $folder/debug
quietly $kestrace keygen $folder/share/key
trap '"$board" stop $folder' EXIT
"$board" start $folder arm64 3600

"$board" run $folder '
	kestraced-static --listen tcp://0.0.0.0 --key-file /share/key --allow-run >/tmp/log 2>&1 &
	until grep -q listening /tmp/log; do sleep 0.1; done'
target=("tcp://127.0.0.1:$(cat $folder/port)" --key-file "$folder/share/key")

show $kestrace record "${target[@]}" --off-cpu -e irq --cpu=199 -o $folder/demo.kes -- sh -c 'split 80 & late; wait'
show $kestrace summary $folder/demo.kes --task victim --top 2
show $kestrace summary $folder/demo.kes "${debug[@]}"
show $kestrace export $folder/demo.kes -o $folder/demo.html "${debug[@]}"
printf '\nFor the tables of any span, the source and the critical paths too:\n  %s\n' \
	"$kestrace view $folder/demo.kes ${debug[*]} --source-dir test/programs"

if [ "${1-}" = --keep ]; then
	trap - EXIT
	printf '\nThe board is still running. Record it, run a command on it, and stop it with:\n'
	printf '  %s\n' "$kestrace record ${target[*]} -e syscalls --print" "$board run $folder 'ls /'" "$board stop $folder"
fi
