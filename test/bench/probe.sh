#!/usr/bin/env bash
# A function probe with variables, from a real vmlinux.
# shellcheck source=test/support/measure.sh
. "$(dirname "$0")/../support/measure.sh"

spec='vfs_read count file->f_flags'
fetches() {
	sed -E 's/^[^ ]+ [^ ]+ //; s/:[a-z0-9]+//g' "$1"
}

echo '| vmlinux | kestrace probe, cold | warm | perf probe -D |'
echo '|---|---|---|---|'
vmlinux=$("$root/build_scripts/guest/debug_files.sh" arm64)/vmlinux
export KESTRACE_CACHE=$PWD/cache
cold=$(before_each="rm -rf cache" measure /dev/null ours kestrace probe --vmlinux "$vmlinux" "$spec")
warm=$(measure /dev/null ours kestrace probe --vmlinux "$vmlinux" "$spec")
theirs=$(measure /dev/null theirs perf --buildid-dir "$PWD/ids" probe -k "$vmlinux" -D "$spec")
same "$(fetches ours)" "$(fetches theirs)"
echo "| arm64 | $cold | $warm | $theirs |"
