#!/usr/bin/env bash
# The flags of rings that survive a reset.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

claim "boot-args reserves the ring and the notes, has each copied, and tells what an older kernel needs"
exits 0 ramoops.record_size kestrace boot-args --persist --ring 1500K
same "$(cat out)" "reserve_mem=2M:0x2000000:kestrace_ring trace_instance=kestrace_ring^traceoff@kestrace_ring \
reserve_mem=1M:0x2000000:kestrace_notes trace_instance=kestrace_notes^traceoff@kestrace_notes \
trace_instance=kestrace_ring_copy=kestrace_ring trace_instance=kestrace_notes_copy=kestrace_notes"

claim "only a ring that survives takes a trigger on panic"
exits 2 'record with --persist' kestrace record --ring 1M --trigger panic --print-config
exits 1 'record with --persist' kestrace record -c - --print-config <<<'logs { triggers: "Kernel panic*" }'
exits 0 '' kestrace record --persist --trigger panic --trigger sched_process_exit --print-config
has out 'persist: true'
has out sched_process_exit
lacks out panic

claim "what cannot work is refused"
exits 2 "only ftrace's events survive" kestrace record --persist --cpu --print-config
echo 'recover {} stats {}' >mixed.txt
exits 1 'goes with no other source' kestrace record -c mixed.txt --print-config
exits 2 'name the file with -o' kestrace recover "unix:$PWD/none" crash.kes
exits 2 'safely written' kestrace recover "unix:$PWD/none" -o - --discard
exits 2 '--crash-dir goes with --persist' kestraced --crash-dir kept
exits 2 'for a daemon that listens' kestraced --stdio --persist mixed.txt
exits 2 'a number from 1 on' kestraced --persist mixed.txt --crash-dir kept --crash-count 0
