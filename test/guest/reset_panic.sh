#!/usr/bin/env bash
# A persistent buffer survives a panic, and the next boot, whose kernel and modules lie elsewhere, recovers it.
# shellcheck disable=SC2016 # the board and jq have their own "$"
# shellcheck source=test/support/resets.sh
. "$(dirname "$0")/../support/resets.sh"

places() {
	guest 'head -n 20 /proc/kallsyms | grep -m1 -w _stext; cat /sys/module/kes_alpha/sections/.text'
}

claim "before any session, there is nothing to recover"
exits 1 'the last boot has left no events' kestrace recover "${board[@]}" -o none.kes
[ ! -e none.kes ] || fail "a file was left"

need_modules
guest 'insmod /opt/kes_beta.ko'
start_recording live "${board[@]}" --no-symbols --persist --trigger panic "${seeks[@]}" -e markers -e beta_spoke \
	-e kmem/kmalloc -f 'bytes_req == 4242' --stack=kernel
has live.err "only ftrace's events"
fails_to_start 'only one session can use --persist' --persist

# This module comes after the session has started, and the session has noted it once the note can be read.
guest 'insmod /opt/kes_alpha.ko; until_true grep -q "6b 65 73 5f 61 6c 70 68 61" /sys/kernel/tracing/instances/kestrace_notes/trace'
places >before
pid=$(guest 'held hop 10000')
crash "echo \$\$ >/share/crasher; printf 'last one' >/proc/\$\$/comm; release $pid; echo 1 >/sys/module/kes_beta/parameters/poke; echo 1 >/sys/module/kes_alpha/parameters/poke
	echo last words >/sys/kernel/tracing/trace_marker; echo c >/proc/sysrq-trigger"
guest "insmod /modules/loop.ko; insmod /share/opt/kes_alpha.ko; serve kestraced $listening"
places >after
empty "$(comm -12 <(sort before) <(sort after))"

claim "the session that was running says so, and tells how to recover"
await_recording live 3
has live.err 'the device has been reset'
has live.err "kestrace recover $address"

claim "a capture that cannot be written leaves a second try"
exits 1 'No space left on device' kestrace recover "${board[@]}" --no-symbols -o /dev/full --discard

claim "that has every numbered event, with its task and its CPU"
recover run
holds run.json "$seek_numbers == [range(10000)]"
holds run.json "map(select(.fields.args[0] == 77)) | all(.pid == $pid and .comm == \"workload\" and .cpu == (.fields.args[1] / 1000 | floor) % 2)"
holds run.info '.[0] | .complete and .lost == 0 and .lost_exact and .end_reason == "a panic" and .last_boot.kept_in == "buffer"'

claim "the ring itself has not been read, so another reset would lose nothing; the kernel's copies are freed"
unread() {
	guest 'cat instances/kestrace_ring/per_cpu/*/stats' | awk '$1 == "entries:" { sum += $2 } END { print sum }'
}
[ "$(unread)" -gt 10000 ] || fail "the ring has $(unread) events"
same "$(guest 'echo instances/*')" 'instances/kestrace_notes instances/kestrace_ring'

claim "the kernel's and the module's addresses have their names, and a module that is not loaded now has none"
kestrace report run.kes >text 2>/dev/null
same "$(grep -c 'kmalloc: call_site=alpha_poked+0x' text)" 1
same "$(grep -c 'kmalloc: call_site=0xffff' text)" 1
same "$(grep -c ' => param_attr_store' text)" 2
has text 'tracing_mark_write: last words'
has run.err 'kes_beta have no names'

claim "the event and the string of that module are still read, and its file names its functions"
has text 'beta_spoke: number=1'
has text 'beta speaks'
kestrace report run.kes --debug-dir "$share/opt" >text 2>/dev/null
has text 'kmalloc: call_site=beta_poked+0x'

claim "it has the panic's message"
holds run.info '.[0].last_boot.panic == "Kernel panic - not syncing: sysrq triggered crash"'
holds run.json 'any(.event == "log" and .fields.origin == "kernel" and (.fields.message | test("sysrq_handle_crash")))'
same "$(grep -c 'Kernel panic - not syncing' text)" 1
kestrace summary run.kes --json >summary.json 2>/dev/null
holds summary.json ".[0].log_errors[0] | [.pid, .comm] == [$(cat "$share/crasher"), \"last one\"] and (.message | test(\"panic\"))"
kestrace report run.kes -e console >text 2>/dev/null
has text 'console: Kernel panic - not syncing'

claim "--discard clears it"
recover last --no-symbols --discard
same "$(unread)" 0
