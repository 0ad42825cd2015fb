#!/usr/bin/env bash
# The kernel's symbols give way to the workload and to events, and still reach every capture.
# shellcheck disable=SC2016 # the board's shell has its own "$"
# shellcheck source=test/support/symbol_cache.sh
. "$(dirname "$0")/../support/symbol_cache.sh"

has_state() {
	[ "$(kestrace sessions "${board[@]}" --json | jq -r .state)" = "$1" ]
}

claim "on a board that is never idle, the read waits at idle priority, and ends all the same"
guest 'for _ in 1 2; do taskset 1 sh -c "while :; do :; done" >/dev/null 2>&1 & echo $! >>/tmp/busy; done'
start_recording run "${board[@]}" -e oom --agent-cpus 0
# Field 41 of a thread's stat is its policy. 5 is SCHED_IDLE, and 3 the SCHED_BATCH that it has after some seconds.
guest 'for pid in $(pidof kestraced); do cat /proc/$pid/task/*/stat; done' | awk '$41 == 5 || $41 == 3 { print $19 }' >niceness
same "$(<niceness)" 10
cp run.kes early.kes
stop_recording run
claim "a capture that is cut before then says what it lacks"
exits 3 "before the kernel's symbols had come" kestrace info early.kes

claim "but files that rotate do not wait for idle time, since the second would grow meanwhile"
echo 'kallsyms {} ftrace { events: "oom" } command { argv: "sh" argv: "-c" argv: "cat /proc/[0-9]*/task/*/stat >/tmp/threads" }' >"$share/config"
guest 'mkdir /tmp/rotated; kestraced -c /share/config -o /tmp/rotated/r.kes --rotate-size 1M; rm -r /tmp/rotated; cat /tmp/threads' >threads
same "$(awk '$2 == "(kestraced)" { print $41 }' threads | sort -u)" 0
guest 'kill $(cat /tmp/busy); rm /tmp/busy'
has_all_symbols run.kes

claim "on a slow link, events overtake them, and one that needs a name waits for it"
start_relay "$address" 40000 0
start_recording slow "$relayed" --key-file "$share/key" --print "${seeks[@]}" -e kmalloc -f 'comm == "cat"'
eventually has_symbol slow _stext
guest 'release $(held seek 1); cat /proc/version >/dev/null'
eventually grep -q sys_enter slow.out
cp slow.kes then.kes
exits 3 'kernel symbols are missing' kestrace info then.kes
eventually grep -q kmalloc slow.out
stop_recording slow
lacks slow.out call_site=0x
has slow.out call_site=single_open+
has_all_symbols slow.kes

claim "a ring that a cache has spared the read has them too"
records_and_sends none --ring 64K

claim "so has a ring whose host is gone for good"
echo 'lease_ms: 1000' >short_lease
start_recording gone "${board[@]}" -e oom --ring 64K -c short_lease
kill -KILL "${recorders[gone]}"
attach_elsewhere ring

claim "and a session that has ended without its host"
start_recording gone "${board[@]}" -e sched_switch -- sh -c 'until [ -e /tmp/end ]; do sleep 0.1; done; rm /tmp/end'
kill -KILL "${recorders[gone]}"
guest 'touch /tmp/end'
eventually has_state ended
attach_elsewhere ended

claim "and one that has ended while its host took no frames"
start_recording stuck "${board[@]}" -e sched_switch -- sh -c 'until [ -e /tmp/end ]; do sleep 0.1; done; rm /tmp/end'
kill -STOP "${recorders[stuck]}"
guest 'touch /tmp/end; until_true test ! -e /tmp/end; has_ended() { [ -z "$(ftrace_worker)" ]; }; until_true has_ended'
attach_elsewhere unfetched
kill -KILL "${recorders[stuck]}"

claim "and one that a daemon has saved"
start_recording gone "${board[@]}" -e sched_switch
kill -KILL "${recorders[gone]}"
restart_daemon kestraced "$listening"
attach_elsewhere saved

claim "the first host can go on with its own file"
start_recording own "${board[@]}" -e sched_switch
eventually has_symbol own vfs_read
kill -KILL "${recorders[own]}"
exits 0 'from where the file ends' kestrace attach "${board[@]}" "$(session_id)" --stop -o own.kes
has_all_symbols own.kes
kestrace info --json own.kes >info.json
holds info.json ".[0] | .complete and .symbols == $(kestrace symbols own.kes | wc -l)"

claim "each rotated file has them"
echo 'kallsyms {} ftrace { events: "raw_syscalls" encoding: RAW } command { argv: "sh" argv: "-c"
	argv: "until [ -e /tmp/rotated/r.000003.kes ]; do workload count 5000; done" }' >"$share/config"
guest 'mkdir /tmp/rotated; kestraced -c /share/config -o /tmp/rotated/r.kes --rotate-size 1M; mv /tmp/rotated /share/'
for file in "$share"/rotated/*; do has_all_symbols "$file"; done
rm -r "$share/rotated"
