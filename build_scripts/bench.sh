#!/usr/bin/env bash
# Usage: bench.sh [NAME]...
#
# Measures kestrace beside its peers, checks that the answers agree, and prints the tables that stand in
# docs/benchmarks.md. Each NAME is a script in test/bench; by default all run. Those named device_* use the
# boards. probe and resolve need Debian's kernel debug packages, a download of 1.5 GB. codec, export, report
# and symbols read the recordings in $KESTRACE_EXTRA_DATA, and say that they are skipped without it. So does
# view_peer without $TRACE_PROCESSOR.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/llvm.sh
. "$(dirname "$0")/lib/llvm.sh"

scripts=()
for name in "$@"; do
	[ -f "$root/test/bench/$name.sh" ] || {
		usage >&2
		exit 2
	}
	scripts+=("$root/test/bench/$name.sh")
done
[ ${#scripts[@]} -gt 0 ] || scripts=("$root"/test/bench/*.sh)

need_packages curl jq time linux-perf trace-cmd libtraceevent1 xz-utils
need_llvm llvm-14
"$root/build_scripts/build.sh" --tests host
[[ ${scripts[*]} != */bench/device_* ]] || "$root/build_scripts/build.sh" --tests arm64 armhf
export PREFIX=$root/build/host TOOLS=$root/build/obj/host/test/tools
printf '%s, %s cores\n' "$(sed -n 's/^model name\s*: //p;T;q' /proc/cpuinfo)" "$(nproc)"
for script in "${scripts[@]}"; do
	echo
	bash "$script" || [ $? = 77 ]
done
