#!/usr/bin/env bash
# The agent with events alone is under 1 MB, records, and says what it lacks.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

claim "the build takes less than 1 MB"
"$root/build_scripts/build.sh" "$board_arch-events"
cp "$root/build/$board_arch-events/bin/kestraced-static" "$share/small"
between 100000 999999 "$(stat -c %s "$share/small")"
guest 'reset_board; cp /share/small /tmp'

# record_with CONFIG: the board records a workload into run.kes.
record_with() {
	echo "$1"' command { argv: "workload" argv: "count" argv: "100" }' >"$share/config"
	guest 'rm -f /share/run.kes; /tmp/small --config /share/config --output /share/run.kes'
}

claim "it records events and the kernel's names"
record_with 'kallsyms {} ftrace { events: "raw_syscalls" events: "kmem/kmalloc" }'
kestrace report --json "$share/run.kes" >run.json
holds run.json "$seek_numbers == [range(100)]"
holds run.json 'any(.event == "kmalloc" and (.text | test("call_site=[a-z_]+\\+0x")))'

claim "it refuses another source, TCP and UTF-16, each with the cure"
exits 1 'no source "cpu" (it has kallsyms, ftrace, recover); this agent was built with events alone; use one' record_with 'cpu {}'
exits 1 'build with -DKESTRACE_TLS=ON' guest "/tmp/small $listening"
printf '\xff\xfe#\0' >"$share/config"
exits 1 'save it as UTF-8' guest '/tmp/small --config /share/config --output /tmp/run.kes'
guest 'rm /tmp/small'
