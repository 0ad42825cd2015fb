#!/usr/bin/env bash
# `record --repeat`: a folder of whole runs.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

plugin counter count 10 >config
start_daemon --listen "unix:$PWD/socket" --allow-run
record=(kestrace record "$target" --no-symbols -c config)

claim "each run is a session of its own, and diff takes the folder"
exits 0 'run 3 of 3' "${record[@]}" --repeat 3 -o old -- sh -c "echo ran >>$PWD/tally"
same "$(echo old/*) $(wc -l <tally)" 'old/run-1.kes old/run-2.kes old/run-3.kes 3'
exits 0 '' "${record[@]}" --repeat 2 -o timed/ -d 10ms
exits 0 '' kestrace diff old old --json
holds out '.[0] | .old.runs == 3 and .basis == "totals"'
exits 0 'were not recorded alike: 3 of the 5 hold a whole command' kestrace diff old timed --json
holds out '.[0].basis == "rates"'

claim "diff warns of a side that has runs of several boards"
for board in a b; do exits 0 '' "${record[@]}" --repeat 1 -d 1ms --label board=$board -o $board; done
exits 0 '' kestrace diff a b
lacks err 'the board is not'
mkdir both
mv a b both
exits 0 'in 1 of the 3 runs (the first is both/b/run-1.kes), the board is not' kestrace diff both both/b

claim "runs of two recordings are not mixed"
exits 1 'old has captures already' "${record[@]}" --repeat 1 -o old -- true

claim "a command that fails ends the series, and its run is set aside"
exits 4 'failing has 1 of the 3 runs' "${record[@]}" --repeat 3 -o failing -- mkdir "$PWD/once"
same "$(echo failing/*)" 'failing/run-1.kes failing/run-2.kes.unfinished'
exits 1 'the command failed only on the new side' kestrace diff old failing/run-2.kes.unfinished --fail-over 5%

claim "so does Ctrl-C"
: >stopped.err
"${record[@]}" --repeat 3 -o stopped -d 1h 2>stopped.err &
recorder=$!
eventually grep -q '^kestrace: recording' stopped.err
kill -INT $recorder
exits 3 '' wait $recorder
same "$(echo stopped/*)" stopped/run-1.kes.unfinished

claim "it needs a folder, and runs that end"
exits 2 'name it with -o FOLDER' "${record[@]}" --repeat 2 -d 1s
exits 2 'name it with -o FOLDER' "${record[@]}" --repeat 2 -d 1s -o run.kes
exits 2 'must end by itself' "${record[@]}" --repeat 2 -o endless
exits 2 '' "${record[@]}" --repeat 0 -d 1s -o none
exits 1 'is not a folder' "${record[@]}" --repeat 2 -d 1s -o tally
