#!/usr/bin/env bash
# How long an event takes from the board to the page of `view TARGET`, in Chromium.
# shellcheck disable=SC2016 # it runs on the board
# shellcheck source=test/support/bench_board.sh
. "$(dirname "$0")/../support/bench_board.sh"
# shellcheck source=test/support/browser.sh
. "$root/test/support/browser.sh"

boot ''
kestrace keygen "$share/key" 2>/dev/null
guest 'serve kestraced-static --listen tcp://0.0.0.0 --key-file /share/key'
# For each file askN that appears in the shared folder, it writes the marker pingN, on a track of its own.
guest 'mkfifo /tmp/pause; echo "n=1; while :; do
	until [ -e /share/ask\$n ]; do read -t 0.005 <>/tmp/pause; done
	echo \"N|\$\$|pings|ping\$n\" >$PWD/trace_marker; n=\$((n + 1)); done" >/tmp/pinger
	sh /tmp/pinger >/dev/null 2>&1 &'

echo '| Recording | Events | Median | Worst |'
echo '|---|---|---|---|'
first=1 count=20
for flags in '-e sched -e irq' '-e sched -e irq --cpu'; do
	# shellcheck disable=SC2086 # they are words
	echo "| \`$flags\` | $count | $(in_browser live_latency "$share" $first "$count" "tcp://127.0.0.1:$(cat board/port)" \
		--key-file "$share/key" --no-symbols -e markers $flags) |"
	first=$((first + count))
done
