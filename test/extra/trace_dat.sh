#!/usr/bin/env bash
# trace.dat files give the events that trace-cmd reads in them.
# shellcheck source=test/support/extra.sh
. "$(dirname "$0")/../support/extra.sh"

unpack_boards
for file in */*/trace.dat "$data"/{public,workloads}/*.dat.xz; do
	claim "$file"
	xz -dcf "$file" >plain.dat
	their_events plain.dat >expected
	our_events "$file" >got
	same_files got expected
done

claim "trace_printk on 32-bit ARM reads as trace-cmd has it"
xz -dc "$data/public/trappy-arm32-bprint.dat.xz" >plain.dat
trace-cmd report plain.dat 2>/dev/null | sed -n 's/.*: bprint: *[^ ]*: //p' >expected
kestrace report --json plain.dat 2>/dev/null | jq -r 'select(.event == "bprint") | .text' | sed 's/^[^ ]*: //' >got
same_files got expected
