#!/usr/bin/env bash
# A link that stays open and carries nothing. Each end notices, after its 30 seconds.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

kestrace keygen key
start_daemon --listen tcp://127.0.0.1:0 --key-file key
start_relay "$target" 0 0
{ echo 'spool_size_kb: 64 source_timeout_ms: 10000' && plugin counter count 500000; } >config
start_recording run "$relayed" --key-file key --no-symbols -c config
kill -STOP "$relay"
trap 'kill -CONT "$relay"; finish' EXIT
has_lost_host() { kestrace sessions "$target" --key-file key --json | jq -e '.has_host == false' >/dev/null; }
eventually has_lost_host
eventually grep -q 'the device has been silent for 30 s; reconnecting' run.err

claim "the source waited for the spool, was not taken for hung, and goes on with no gap"
kill -CONT "$relay"
eventually grep -q reconnected run.err
stop_recording run
numbered run.json 500000

claim "a pager that pauses on a command's output does not silence the link"
{ echo 'lease_ms: 500' && plugin counter count 100; } >config
kestrace record "exec:kestraced --stdio --plugin-dir '$TOOLS/plugins' --state-dir state" --no-symbols -c config \
	-o paged.kes -- seq 200000 | { sleep 35 && wc -l >lines; }
same "$(cat lines)" 200000
