#!/usr/bin/env bash
# Usage: test.sh [--full] [lint] [host] [boards] [full] [-- CTEST_ARGUMENT...]
#
# Builds everything and runs the stages named, by default the first three, which run side by side:
#   lint    clang-format, clang-tidy and shellcheck; and for the viewer's page, Biome and TypeScript
#   host    unit, command-line and browser tests; then the unit tests and the recordings under ASan and UBSan
#   boards  the device's unit tests and the end-to-end tests, on five ARM kernels in QEMU
#   full    the end-to-end tests on every board, RISC-V, MIPS and s390x too; the tests that need kernel debug
#           packages or Go, a download of 2 GB; those of the packages, musl and x86-64; the command-line
#           tests under the sanitizers; and clang-tidy's analyser
#
# --full runs all four. It first installs the Debian packages that it needs. With KESTRACE_EXTRA_DATA naming
# a folder of recordings, the tests that read those run too; otherwise they report themselves skipped.
# The same goes for TRACE_PROCESSOR, the path of Perfetto's engine.
# Example: test.sh boards -- -R armhf/losses -V
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/llvm.sh
. "$(dirname "$0")/lib/llvm.sh"

stages=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
	case $1 in
	lint | host | boards | full) stages+=("$1") ;;
	--full) stages+=(lint host boards full) ;;
	-h | --help)
		usage
		exit 0
		;;
	*)
		usage >&2
		die "unknown argument '$1'"
		;;
	esac
	shift
done
ctest_arguments=("${@:2}")
[ ${#stages[@]} -gt 0 ] || stages=(lint host boards)
[ -z "${TRACE_PROCESSOR-}" ] || TRACE_PROCESSOR=$(realpath "$TRACE_PROCESSOR")
[ -z "${KESTRACE_EXTRA_DATA-}" ] || KESTRACE_EXTRA_DATA=$(realpath "$KESTRACE_EXTRA_DATA")
cd "$root"

# run_ctest FOLDER ARGUMENT...
run_ctest() {
	ctest --test-dir "build/obj/$1" --output-on-failure --no-tests=error "${@:2}" "${ctest_arguments[@]}"
}

# tidy ARGUMENT...: runs clang-tidy on every file but the test modules, which compile only inside a kernel's build.
tidy() {
	find plugins services test -name '*.c' ! -path 'test/guest/module*/*' -print0 |
		nice -n 15 xargs -0 -n 4 -P "$(nproc)" clang-tidy-14 -p build/obj/host --quiet "$@" 2>&1 | sed '/warnings\? generated/d'
}

# The board tests take longest, so the heavy work of the other stages runs at a lower priority.
stage_lint() {
	need_packages shellcheck
	say "clang-format"
	find include plugins services test -name '*.[ch]' -print0 | xargs -0 clang-format-14 --dry-run --Werror
	say "shellcheck"
	find .ci/run build_scripts packaging services test \( -name '*.sh' -o -name '*.bash' -o -name init -o -name run -o -name 'S90*' \) -print0 |
		xargs -0 nice -n 15 shellcheck -x
	say "biome"
	"$web_tools/.bin/biome" ci --error-on-warnings --colors=off
	say "tsc"
	"$web_tools/.bin/tsc" -p services/viewer/web
	say "clang-tidy"
	# The build's -Werror is for gcc's warnings. The analyser turns it off by itself.
	tidy '--checks=-clang-analyzer-*' --extra-arg=-Wno-error
}

stage_host() {
	# These tests mostly wait, so more of them run at once than there are cores.
	local jobs=$(($(nproc) + 1))
	run_ctest host -j $jobs -LE 'guest|extra|full'
	nice -n 10 build_scripts/build.sh --tests sanitize
	run_ctest sanitize -j $jobs -LE cli
}

prepare_boards() {
	local board
	build_scripts/build.sh --tests arm64 armhf
	need_packages qemu-system-arm libelf-dev
	for board in arm64 armhf arm64-16k; do
		build_scripts/guest/libc_files.sh "$board" >/dev/null
		build_scripts/guest/heap_files.sh "$board" >/dev/null
		build_scripts/guest/musl_sdk.sh "${board%%-*}" --compiler >/dev/null
	done
	for board in armhf-5.10 arm64-new; do
		build_scripts/guest/image.sh "$board" >/dev/null
	done
	build_scripts/guest/ssh_files.sh armhf >/dev/null
}

stage_boards() {
	prepare_boards
	# ctest keeps its logs in the folder that it is given, and the host stage is using the top one.
	run_ctest host/test/guest -L guest
}

# run_full FOLDER LABEL: the user's arguments may leave a part of the full stage without a test.
run_full() {
	run_ctest "$1" -L "^$2\$" ${ctest_arguments[0]+--no-tests=ignore}
}

stage_full_boards() {
	run_full host/test/guest full
}

stage_full_host() {
	renice -n 10 $BASHPID >/dev/null
	run_full host full-host
	[ ${#ctest_arguments[@]} = 0 ] || return 0
	build_scripts/build.sh --tests sanitize
	run_full sanitize cli
	# The analyser of paths takes six times as long as all the other checks.
	say "clang-tidy, with its analyser"
	tidy
}

stage_full() {
	local board
	[[ $(run_ctest host -L full -N) != *'Total Tests: 0' ]] || die "no test of the full stage matches"
	prepare_boards
	build_scripts/build.sh --tests riscv64 mipsel s390x
	need_packages linux-perf golang-go qemu-system-{x86,misc} dpkg-dev file git adb iproute2
	for board in arm64-rt riscv64 mipsel s390x; do
		build_scripts/guest/libc_files.sh "$board" >/dev/null
	done
	for board in arm64 armhf; do
		build_scripts/guest/debug_files.sh "$board" >/dev/null
		build_scripts/guest/musl_sdk.sh "$board" >/dev/null
	done
	build_scripts/guest/ssh_files.sh arm64 >/dev/null
	build_scripts/guest/ssh_files.sh amd64 >/dev/null
	build_scripts/guest/cyclictest_files.sh arm64-rt >/dev/null
	# Some boards need the packages, and debian13_boards boots boards of its own.
	run_full host full-packages
	run_together full_boards full_host
	run_full host full-debian13
}

# run_stage NAME: with its name before each line of its output.
run_stage() {
	(
		trap 'say "ended with status $? after $SECONDS s"' EXIT
		"stage_$1"
	) 2>&1 | sed -u "s/^/[$1] /" >&"$output"
}

# run_together NAME...: each runs to its end, and this fails if any does. It is a pipeline that carries nothing,
# because Ctrl-C would not reach background jobs.
run_together() {
	[ $# = 0 ] || run_stage "$1" | run_together "${@:2}"
}

need_packages protobuf-compiler trace-cmd jq zstd xz-utils openssl bsdutils procps curl make rsync \
	debuginfod dwz groff-base pkgconf openssh-client dropbear-bin libnss-wrapper sqlite3 socat tmux chromium \
	g++ {gcc,g++}-{aarch64-linux-gnu,arm-linux-gnueabihf,riscv64-linux-gnu,mipsel-linux-gnu} \
	libc6-dev-{arm64,armhf,riscv64,mipsel}-cross
need_llvm clang-14 clang-format-14 clang-tidy-14 lld-14 llvm-14
# The engine may download itself when it first runs, which two tests must not start at once. If it is broken, they say so.
[ ! -x "${TRACE_PROCESSOR-}" ] || "$TRACE_PROCESSOR" -Q 'select 1' /dev/null >/dev/null 2>&1 || true
web_tools=$(build_scripts/web_tools.sh)
build_scripts/build.sh --tests host
exec {output}>&1
mapfile -t default_stages < <(printf '%s\n' "${stages[@]}" | sort -u | grep -vx full)
run_together "${default_stages[@]}"
[[ ${stages[*]} != *full* ]] || run_stage full
say "passed: ${stages[*]}"
