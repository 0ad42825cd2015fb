#!/usr/bin/env bash
# Cut links and killed processes, beside a session that must not notice.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

all_seeks() {
	holds "$1" "map(select(.fields.args[0] == 77) | .fields.args[1]) == [range($2)]"
}

claim "a link that is cut 50 times brings each event once"
start_relay "$address" 0 4000
pid=$(guest 'held seek 60000')
echo 'flush_interval_ms: 5 ftrace { buffer_size_kb: 8192 }' >config
start_recording run "$relayed" "${board[@]:1}" --no-symbols -c config "${seeks[@]}"
guest "release $pid"
stop_recording run
all_seeks run.json 60000
echo "  $(grep -c cut relay.out) cuts"
(($(grep -c cut relay.out) >= 50)) || fail "the link was hardly cut"

# The bystander has a daemon of its own, which shares the state folder.
guest 'echo "ftrace { event { name: \"raw_syscalls/sys_enter\" filter: \"id == '"$lseek"'\" } }" >/tmp/config
	kestraced -c /tmp/config -o /share/bystander.kes 2>/tmp/bystander.log & echo $! >/tmp/bystander
	until_true grep -q "recording to" /tmp/bystander.log; ftrace_worker >/tmp/bystanders; cat /tmp/bystander >>/tmp/bystanders'
guest tracefs_state >before
others="\$(pidof kestraced | xargs -n 1 | grep -vxFf /tmp/bystanders)"
victim=("${board[@]}" --no-symbols -c config -e sched_switch -e markers --probe do_exit --buffer-size 256K)
echo 'lease_ms: 500' >config
start_victim() {
	rm run.kes
	start_recording run "${victim[@]}"
	guest 'workload count 1000'
	has_events() { [[ $(kestrace info --json run.kes 2>/dev/null | jq .events) -gt 0 ]]; }
	eventually has_events
}
is_as_before() { guest tracefs_state | cmp -s - before; }

claim "kill -9 of the host"
start_victim
kill -KILL "${recorders[run]}"
eventually is_as_before
exits 3 'cut short' kestrace report run.kes
has out sched_switch

claim "kill -9 of a worker"
start_victim
guest "kill -9 \$(ftrace_worker | grep -vxFf /tmp/bystanders)"
await_recording run 3
has run.json sched_switch
is_as_before

claim "kill -9 of the whole daemon, which is then started again"
start_victim
guest "all=$others; kill -STOP \$all; kill -9 \$all; for pid in \$all; do until_true is_gone \$pid; done"
if is_as_before; then fail "nothing was left to undo"; fi
guest 'serve kestraced --listen tcp://0.0.0.0 --key-file /share/key'
await_recording run 3
has run.json sched_switch
is_as_before

claim "the bystander has every event of all three"
guest "kill \$(cat /tmp/bystander); until_true is_gone \$(cat /tmp/bystander)"
kestrace report --json "$share/bystander.kes" >run.json
holds run.json 'map(select(.fields.args[0] == 77) | .fields.args[1]) == [range(3) | range(1000)]'
