#!/usr/bin/env bash
# What trace-cmd records on the board, with an instance beside the top level.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

guest "cd /tmp; trace-cmd record -o out.dat -e sched -B calls -e raw_syscalls workload names >/dev/null 2>&1
	mv out.dat /share; trace-cmd reset"
cp "$share/out.dat" 7-zstd.dat
trace-cmd convert -i 7-zstd.dat -o 7-none.dat --file-version 7 --compression none >/dev/null 2>&1
trace-cmd convert -i 7-zstd.dat -o 6.dat --file-version 6 >/dev/null 2>&1
for file in 7-zstd.dat 7-none.dat 6.dat; do
	claim "$file gives the events that trace-cmd reads in it"
	their_events $file | sort >expected
	our_events $file | sort >got
	same_files got expected
	has got sched_switch
	has got sys_enter
	kestrace info --json $file >info.json
	holds info.json ".[0] | .complete and .version == ${file:0:1} and .symbols > 30000"
	holds info.json '.[0].streams | map(.buffer) | unique == ["calls", "top-level"]'
done
has 7-zstd.dat zstd
