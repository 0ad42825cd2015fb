#!/usr/bin/env bash
# An installed kestrace, whose build tree is gone, records a board that has only an ssh server.
# shellcheck source=test/support/ssh_board.sh
. "$(dirname "$0")/../support/ssh_board.sh"

for origin in deb archive source; do
	claim "from the $origin"
	cp -a "${INSTALLED:?ctest sets this}/$origin" .
	exits 0 copying $origin/bin/kestrace record ssh://root@board -o run.kes "${seeks[@]}" -- workload count 1000
	$origin/bin/kestrace report --json run.kes >run.json
	holds run.json "$seek_numbers == [range(1000)]"
	guest 'rm -r /tmp/bare/run/.kestrace-agent-0'
done
