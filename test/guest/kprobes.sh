#!/usr/bin/env bash
# Probes in the kernel by name alone, and in a module by its DWARF.
# shellcheck disable=SC2016 # jq, probes and the board have their own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

need_modules
source=$root/test/guest/module/kes_gamma.c
module=(--module "$share/opt/kes_gamma.ko")
work=/sys/module/kes_gamma/parameters/work
read -r first _ third < <(fact_of "$arch" registers)
# No 32-bit kernel of these has $argN.
[ "$(fact_of "$arch" word)" = 4 ] || third='$arg3'
# hits NAME EVENT FILTER: the jq FILTER of the fields of each hit.
hits() {
	jq -c --arg event "$2" "select(.event == \$event) | .fields | $3" "$1.json" | xargs -d '\n'
}
# That board's kernel keeps each function's first 8 bytes for ftrace, and so has no return probes.
if [ "$arch" = riscv64 ]; then entry=8; else entry=0; fi
grow_top_level_buffer
guest "echo 'p:theirs/vfs_read vfs_read+$entry' >>kprobe_events; tracefs_state" >before

claim "with no debug file, entries and returns take raw arguments; a wrong name does not stop the others"
start_recording raw "${board[@]}" --comm dd --probe "vfs_read count=$third:u32 \$comm" -f 'count == 4321' --stack \
	--probe 'vfs_read%return got=$retval:s32' -f 'got == 4321' --stack --probe vfs_reed --probe 'bad=vfs_write %nonsense' \
	--probe 'first=vfs_write $arg1' -f 'arg1 == 0' --module lop --probe lo_open
guest 'dd if=/dev/zero of=/dev/null bs=4321 count=2 2>/dev/null'
stop_recording raw
same "$(hits raw vfs_read '[.count, .comm]')" '[4321,"dd"] [4321,"dd"]'
if ((entry)); then
	has raw.err "a return probe needs the function's first instruction, which this kernel keeps for ftrace. Give --vmlinux"
	lacks raw.err 'probe first'
	fails_to_start 'or time the function with --graph' --latency vfs_read
	fails_to_start 'only $arg1 to $arg8 can be read' --probe 'vfs_read $arg9'
	fails_to_start 'notrace or blacklisted' --probe do_trap_break
	stacks=2 at_entries='.'
else
	same "$(hits raw vfs_read__return .got)" '4321 4321'
	stacks=4 at_entries='[.[0, 2]]'
fi
jq -c 'select(.event == "kernel_stack")' raw.json >stacks
holds stacks "length == $stacks"' and all(.stack | any(.symbol // "" | test("sys_read$")))'
holds raw.json 'map(select(.event == "vfs_read")) | all(.system == "kestrace" and
	(.text | test("^\\(vfs_read\\+0x\($entry)/0x[0-9a-f]+\\) count=4321 comm=\"dd\"$")))' --argjson entry $entry
# On s390x, ftrace's call of six bytes stands in for the probe, and the stack has its return address.
holds stacks "$at_entries"' | all(.stack[0] | .symbol == "vfs_read" and .offset == $entry + if $arch == "s390x" then 6 else 0 end)' \
	--argjson entry $entry --arg arch "$arch"
outer=vfs_write
if [ "$arch" = mipsel ]; then
	outer=gamma_set
	has err '4 stacks have at most the probed function and its caller'
	holds stacks 'map([.stack[:.kernel_depth][].symbol])[:2] == [["vfs_read", "ksys_read"], ["ksys_read"]]'
elif [ "$BOARD" = armhf-5.10 ]; then
	outer=gamma_set
	claim "SKIPPED: whole stacks, since this kernel cannot unwind from an entry or a return. They end at the caller"
	holds raw.json 'map(select(.event == "kernel_stack") | [.stack[:.kernel_depth][].symbol]) == [range(2) | ["vfs_read", "ksys_read"], ["ksys_read"]]'
	has raw.err "4 stacks end at the probed function's caller"
else
	holds stacks "$at_entries"' | all(.stack | any(.symbol // "" | test("^(ret_fast_syscall|el0_svc|do_trap_ecall_u|system_call)$")))'
fi
has raw.err 'the kernel has no function vfs_reed (did you mean vfs_read?)'
has raw.err 'The kernel says "Invalid register name", at nonsense=%nonsense'
if [ "$arch" = mipsel ]; then
	has raw.err "the function's first cannot be read until it has an address"
	claim "a function that starts with a return is refused, since the kernel would step it wrongly"
	guest 'insmod /opt/kes_gamma.ko'
	fails_to_start 'it is a kind of branch that the kernel steps wrongly' --probe gamma_nothing
	guest 'rmmod kes_gamma'
else
	has raw.err 'probe lo_open records nothing until a module lop is loaded (did you mean loop?)'
fi
if [ "$(fact_of "$arch" word)" = 4 ]; then
	has raw.err "the first four words of the arguments are $first to %r$((${first#%r} + 3))"
fi
if [ "$arch" = s390x ]; then
	claim "SKIPPED: probes by DWARF, which are refused on an architecture that has no descriptor"
	fails_to_start 'whose registers kestrace knows' "${module[@]}" --probe 'gamma_work number'
	guest 'tracefs_state; echo -:theirs/vfs_read >>kprobe_events' >after
	same_files after before
	exit 0
fi
((!entry)) || guest 'insmod /opt/kes_gamma.ko'
fails_to_start 'the kernel refuses the filter "numbre == 1": Field not found; it may use common_pid, number, amount' \
	"${module[@]}" --latency 'gamma_work number order->amount' -f 'numbre == 1'
lacks err kestrace_
((!entry)) || guest 'rmmod kes_gamma'
if [ "$BOARD" = arm64 ]; then
	fails_to_start 'sites are refused. The first: ' --probe jhash
	has err 'notrace or blacklisted'
fi
fails_to_start 'variables, lines and offsets need the kernel' --probe 'vfs_read:1 count'

claim "a read that faults has no value, whatever is read after it"
# As an address, the count is not mapped.
start_recording wild "${board[@]}" --no-symbols --comm dd \
	--probe "vfs_read count=$third:u32 near=+0($third):u32 far=+0(+0($third)):u32 text=+0(+0($third)):string file=+0($first):x32 \$comm" -f 'count == 9876'
guest 'dd if=/dev/zero of=/dev/null bs=9876 count=1 2>/dev/null'
stop_recording wild
same "$(hits wild vfs_read '[.near, .far, .text, .file != null, .comm]')" '[null,null,null,true,"dd"]'

claim "a module's entry and init are probed before it loads; its lines only once it has"
start_recording early "${board[@]}" "${module[@]}" --probe 'gamma_work number order->label:string order->amount' \
	--probe gamma_slow_init --probe 'gamma_work%return $retval' --probe "kes_gamma.c:$(marked "$source" set)"
guest "insmod /opt/kes_gamma.ko; echo 5 >$work"
stop_recording early
same "$(hits early gamma_work '[.number, .label, .amount]')" '[5,"ordered",21474836483]'
if ((entry)); then
	grep -q 'probe gamma_work__return: .* is not loaded' early.err
	start_recording loaded "${board[@]}" "${module[@]}" --probe 'gamma_work%return $retval'
	guest "echo 0 >$work"
	stop_recording loaded
	same "$(hits loaded gamma_work__return .retval)" 3
	holds loaded.json '.[0].text | test("^\\(gamma_set\\+0x.* <- gamma_work.*\\) retval=3$")'
else
	same "$(hits early gamma_work__return .retval)" 13
fi
holds early.json 'map(select(.event == "gamma_slow_init")) | length == 1 and .[0].site == "gamma_slow_init+0x0"'
# The kernel keeps no symbol of an init function, so the text names the site, even where the probe lies past it.
holds early.json 'map(select(.event == "gamma_slow_init"))[0].text | startswith("(gamma_slow_init+0x0")'
((!entry)) || same "$(hits early gamma_slow_init .__probe_ip)" \
	"$(printf '"%#x"' $(($(guest 'cat /sys/module/kes_gamma/sections/.init.text') + entry)))"
has early.err 'the module kes_gamma is not loaded, and until its build can be checked only'

claim "two sessions probe at once: a line with a static variable, and one slow call among many with its stack"
start_recording line "${board[@]}" --no-symbols "${module[@]}" --probe "kes_gamma.c:$(marked "$source" work) number gamma_total" -f 'number > 50'
start_recording slow "${board[@]}" --latency 'gamma_work number' --stack --slower-than 900ms "${module[@]}"
guest "for number in \$(seq 1 20) 77 \$(seq 1 20); do echo \$number >$work; done"
stop_recording slow
has err '1 of 41 calls were slow'
holds slow.json 'length == 2 and (.[0].fields | .number == 77 and .retval == 157 and .duration_ns >= 1e9) and
	(.[1].stack | any(.symbol == $outer))' --arg outer "$outer"

claim "a line's probe does not follow its module into another load"
guest 'rmmod kes_gamma'
eventually grep -q 'probe kes_gamma_L[0-9]* has ended: the module kes_gamma was unloaded' line.err
guest "insmod /opt/kes_gamma.ko; echo 99 >$work"
stop_recording line
same "$(hits line "kes_gamma_L$(marked "$source" work)" '[.number, .gamma_total]')" '[77,1215]'

claim "the device refuses another build, and text that is not one argument"
kestrace record --print-config "${module[@]}" --probe 'gamma_work number' >config
sed 's/build_id: "./build_id: "x/' config >wrong
fails_to_start "the device's module kes_gamma has the build-id $(build_id_of "$share/opt/kes_gamma.ko"), but" -c wrong
sed 's/arguments: "number/arguments: "\\n-:theirs\/vfs_read\\nnumber/' config >wrong
fails_to_start 'has a character that the kernel cannot take there' -c wrong

if ((entry)); then
	echo "SKIPPED: this kernel has no return probes to miss"
else
	claim "returns that the kernel missed are counted"
	# With more sites, each has fewer slots for calls that are under way.
	{
		echo 'ftrace { probe { name: "sleep" on_return: true sites { symbol: "do_nanosleep" }'
		for _ in $(seq 200); do echo 'sites { symbol: "no_such_function" }'; done
		echo '} }'
	} >config
	start_recording missed "${board[@]}" --no-symbols -c config --comm sleep
	guest 'for i in $(seq 80); do sleep 600 & done; all_sleep() { [ "$(cat /proc/[0-9]*/stat | grep -c "(sleep) S")" -ge 80 ]; }
		until_true all_sleep; killall sleep; wait'
	stop_recording missed
	has missed.err '200 of its 201 sites are refused'
	grep -qE 'probe sleep missed [1-9][0-9]* returns' missed.err
fi

claim "a worker that is killed leaves no probe, and no one else's is touched"
start_recording killed "${board[@]}" --no-symbols "${module[@]}" --probe gamma_work
guest 'grep -q kestrace_ kprobe_events; kill -9 $(ftrace_worker)'
await_recording killed 3
guest 'rmmod kes_gamma; tracefs_state; echo -:theirs/vfs_read >>kprobe_events' >after
same_files after before

if [ "$arch" = mipsel ]; then
	claim "tasks that exit among the hits do no harm, and a kernel where they would is not probed"
	start_recording exits "${board[@]}" --no-symbols --probe vfs_write --stack --comm dd
	guest 'for _ in $(seq 100); do dd if=/dev/zero of=/dev/null bs=1 count=20 status=none; done'
	stop_recording exits
	holds exits.json 'map(select(.event == "vfs_write")) | length == 2000'
	guest 'echo Y >/tmp/yes; mount --bind /tmp/yes /sys/module/rcutree/parameters/use_softirq'
	fails_to_start 'boot with rcutree.use_softirq=0' --probe vfs_write
	guest 'umount /sys/module/rcutree/parameters/use_softirq'

	claim "samples' stacks and kprobes, which together can panic this kernel, refuse each other in any order"
	fails_to_start 'can crash the kernel' --cpu --probe vfs_write
	start_recording first "${board[@]}" --no-symbols --cpu
	fails_to_start 'can crash the kernel' --probe vfs_write
	stop_recording first
	start_recording first "${board[@]}" --no-symbols --probe vfs_write
	fails_to_start 'can crash the kernel' --cpu
	stop_recording first
fi
