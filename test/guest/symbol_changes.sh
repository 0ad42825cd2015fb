#!/usr/bin/env bash
# Whatever changes on a board, the host's cache of its symbols gives no wrong name.
# shellcheck source=test/support/symbol_cache.sh
. "$(dirname "$0")/../support/symbol_cache.sh"

need_modules
address_of() {
	grep -w "$1" expected | cut -d ' ' -f 1
}
records_and_sends all

claim "of a new module, only its own symbols are sent, and only once"
change_kernel 'insmod /opt/kes_alpha.ko'
records_and_sends some
records_and_sends none
old_address=$(address_of alpha_poked)

claim "a module that has moved comes from the cache, at its new address"
change_kernel 'rmmod kes_alpha; insmod /opt/kes_beta.ko'
records_and_sends some
# The kernel frees a module's addresses late, so the other may not have taken them at its first load.
change_kernel "for _ in 1 2 3 4 5; do
	insmod /opt/kes_alpha.ko; grep -q '^$old_address . alpha_poked' /proc/kallsyms || break
	rmmod kes_alpha kes_beta; insmod /opt/kes_beta.ko
done"
records_and_sends none
[ "$(address_of alpha_poked)" != "$old_address" ] || fail "the module has not moved"

claim "cached modules that take turns at one address during a session have their own names, however briefly they stay"
change_kernel 'rmmod kes_alpha kes_beta'
start_recording run "${board[@]}" -e kmalloc -f 'bytes_req == 4242'
has_seen_unloads() {
	[ "$("$root/test/support/decode_frames.sh" run.kes 2>/dev/null | grep -c absent_from_ns)" -ge "$1" ]
}
unloads=0
for module in alpha beta; do
	guest "insmod /opt/kes_$module.ko"
	eventually has_symbol run "${module}_poked"
	guest "echo 1 >/sys/module/kes_$module/parameters/poke; rmmod kes_$module; echo >trace"
	eventually has_seen_unloads $((unloads += 3))
done
stop_recording run
holds run.json 'map(.symbols.call_site | sub("\\+0x[0-9a-f]+/0x[0-9a-f]+"; "")) ==
	["alpha_poked [kes_alpha]", "beta_poked [kes_beta]"]'
same "$(sent_bytes run.kes)" 0

claim "a module with the same build-id and fewer symbols does not get the cached ones"
if [ "$board_arch" = armhf ]; then
	echo "SKIPPED: there a relocation names the symbol, so it cannot be stripped"
	change_kernel 'insmod /opt/kes_alpha.ko'
else
	llvm-objcopy-14 --strip-symbol alpha_poked "$share/opt/kes_alpha.ko" "$share/stripped.ko"
	change_kernel 'insmod /share/stripped.ko'
	# That was its only function.
	records_and_sends none
	lacks got alpha_poked
fi

claim "nor does another build under the same name"
cp -r "$root/test/guest/module" rebuilt
sed -i s/alpha_poked/again_poked/ rebuilt/kes_alpha.c
echo 'obj-m := kes_alpha.o' >rebuilt/Kbuild
mkdir "$share/rebuilt"
"$root/build_scripts/guest/modules.sh" "$BOARD" "$PWD/rebuilt" "$share/rebuilt"
change_kernel 'rmmod kes_alpha; insmod /share/rebuilt/kes_alpha.ko'
records_and_sends some
has got again_poked
rm -r "$share/rebuilt"
change_kernel 'rmmod kes_alpha'

claim "a module whose init functions are still listed is not cached, since those do not move with it"
change_kernel 'mkdir instances/f; echo do_nanosleep >instances/f/set_ftrace_filter; echo function >instances/f/current_tracer
	insmod /opt/kes_gamma.ko; rmdir instances/f'
records_and_sends some
has got gamma_slow_init
change_kernel 'rmmod kes_gamma; insmod /opt/kes_gamma.ko'
records_and_sends some
lacks got gamma_slow_init
records_and_sends none
change_kernel 'rmmod kes_gamma'

claim "BPF programs are cached for as long as the same ones are loaded"
for _ in 1 2; do
	pid=$(change_kernel 'echo 1 >/proc/sys/net/core/bpf_jit_enable; echo 1 >/proc/sys/net/core/bpf_jit_kallsyms; held bpf')
	records_and_sends some
	has got '[bpf]'
	records_and_sends none
	change_kernel "release $pid; until_true sh -c '! tail -n 3 /proc/kallsyms | grep -q bpf_prog_'"
done
records_and_sends none

claim "hidden addresses give the same warning as with no cache, and lifting the restriction uses the cache"
guest 'echo 2 >/proc/sys/kernel/kptr_restrict'
exits 0 'kernel.kptr_restrict is 2' kestrace record "${board[@]}" -e oom -d 1ms -o hidden.kes
exits 1 'has no kernel symbols' kestrace symbols hidden.kes
records_and_sends none --lift-kptr-restrict
same "$(guest 'cat /proc/sys/kernel/kptr_restrict; echo 0 >/proc/sys/kernel/kptr_restrict')" 2

claim "a kernel with the same version and another build-id has a cache of its own, and one with no build-id has none"
trap 'guest "umount /sys/kernel/notes || true"; finish' EXIT
guest 'printf "\4\0\0\0\4\0\0\0\3\0\0\0GNU\0abcd" >/tmp/notes; mount --bind /tmp/notes /sys/kernel/notes'
records_and_sends all
records_and_sends none
guest ': >/tmp/notes'
records_and_sends all
records_and_sends all
same "$(find "$KESTRACE_CACHE/symbols" -type f | wc -l)" 2
