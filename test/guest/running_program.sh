#!/usr/bin/env bash
# Locks and files of a program that was running before the recording: chosen by its pid, in a ring, and as a
# 32-bit program on a 64-bit kernel.
# shellcheck disable=SC2016 # jq and the board have their own "$"
# shellcheck source=test/support/own_lines.sh
. "$(dirname "$0")/../support/own_lines.sh"

# start_stuck ARCH FLAG...: sets `pid`.
start_stuck() {
	put_program stuck "$@" -fomit-frame-pointer -pthread "$programs/stuck.c"
	pid=$(guest 'rm -f /tmp/go /tmp/log; mkfifo /tmp/go; /tmp/stuck <>/tmp/go >/tmp/log 2>/dev/null &
		until_true test -s /tmp/log; echo $!')
}

# Returns once both threads sleep in futex for good, and the third has written since.
lock_up() {
	guest "echo >/tmp/go; sleepers() { [ \$(grep -l futex /proc/$pid/task/*/wchan | wc -l) = 2 ]; }
		grown() { [ \$(wc -l </tmp/log) -gt \$1 ]; }
		for round in 1 2; do until_true sleepers; until_true grown \$((\$(wc -l </tmp/log) + 3)); done"
}

shows_deadlock_and_log() {
	guest "kill $pid"
	summarize
	holds tables '.[0].locks | map(select(.comm == "stuck")) | (map(.name) | sort) == ["accounts_lock", "audit_lock"] and
		all(.holders | map(.stack_state) == ["not released"])'
	is_at 'locks | map(select(.name == "audit_lock"))[0].waiters[0]' stuck.c accounts
	is_at 'locks | map(select(.name == "accounts_lock"))[0].waiters[0]' stuck.c audit
	is_at 'files | map(select(.path == "/tmp/log" and .operation == "write"))[0]' stuck.c tick
	holds tables '.[0].files | map(select(.comm == "stuck" and .operation == "write")) | all(.path == "/tmp/log")'
	exits 0 '' kestrace report run.kes --comm stuck
	same "$(grep -c ': futex.* = ?  # unfinished' out)" 2
}

claim "a deadlock, and a file that was open before, in a process that is chosen by its pid"
start_stuck "$arch"
start_recording run "${board[@]}" --off-cpu --io --pid "$pid" --print "${debug[@]}"
lock_up
stop_recording run
shows_deadlock_and_log

claim "--print shows the same calls as they come"
same "$(grep -c ': write(1, 0x[0-9a-f]*, 5) = 5 ' run.out)" "$(grep -c ': write(1, 0x[0-9a-f]*, 5) = 5 ' out)"

claim "a span has the calls that lie in it"
jq -s 'map(select(.comm == "stuck" and .call.name == "write" and .call.result) | .ts)' run.json >ends
exits 0 '' kestrace summary run.kes --json --from "$(jq '(.[1] + 1000) / 1e9' ends)" --to "$(jq '(.[4] + 1000) / 1e9' ends)"
holds out '.[0].files | map(select(.path == "/tmp/log") | .bytes) == [15]'

claim "the same in a ring that has dropped its start"
start_stuck "$arch"
start_recording run "${board[@]}" --off-cpu --io --ring 64K --comm stuck --comm dd "${debug[@]}"
# The flood overflows the buffer of stacks, so the program writes nothing meanwhile.
guest "kill -STOP $pid; for i in \$(seq 40); do dd if=/dev/zero of=/dev/null bs=1 count=300 2>/dev/null; done; kill -CONT $pid"
lock_up
stop_recording run
exits 0 '' kestrace info --json run.kes
holds out '.[0].excerpt'
shows_deadlock_and_log

# A 32-bit library cannot be mapped with 16K pages.
if [ "$BOARD" = arm64 ]; then
	claim "the same for a 32-bit program"
	libc=$("$root/build_scripts/guest/libc_files.sh" armhf)
	debug+=(--debug-dir "$libc")
	mkdir -p "$share/lib32"
	cp "$(find "$libc" -type d -name arm-linux-gnueabihf)"/* "$share/lib32"
	guest 'cp -r /share/lib32 /tmp'
	start_stuck thumb -Wl,--dynamic-linker=/tmp/lib32/ld-linux-armhf.so.3,-rpath,/tmp/lib32
	start_recording run "${board[@]}" --off-cpu --io "${debug[@]}"
	lock_up
	stop_recording run
	shows_deadlock_and_log
fi
