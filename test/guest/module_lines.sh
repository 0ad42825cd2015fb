#!/usr/bin/env bash
# A stack resolves to source lines in a module, and in its init function.
# shellcheck disable=SC2016 # jq, probes and the board have their own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

need_modules
source=$root/test/guest/module/kes_gamma.c
module=$share/opt/kes_gamma.ko
start_recording run "${board[@]}" -e kmalloc -f 'bytes_req == 4343' --stack=kernel
guest 'insmod /opt/kes_gamma.ko; echo 5 >/sys/module/kes_gamma/parameters/work'
eventually has_symbol run gamma_work
# The second module takes the addresses that the first one's init has left.
guest 'insmod /opt/kes_beta.ko; grep -m1 -w _stext /proc/kallsyms; cp /sys/kernel/notes /share/notes' >stext
eventually has_symbol run beta_poked
stop_recording run
guest 'rmmod kes_gamma kes_beta'

claim "the capture has the kernel's build-id"
kestrace info --json run.kes | jq -r .device.build_id >id
od -An -v -tx1 "$share/notes" | tr -d ' \n' >notes
same "$(wc -c <id)" 41
has notes "474e5500$(cat id)"

claim "without the module's file, its init has no name, least of all a neighbour's"
# That kernel ends its stack with a word of the program's registers.
if [ "$BOARD" = armhf-5.10 ]; then users=1; else users=0; fi
holds run.json 'map(select(.event == "kernel_stack"))[0].stack | map(select(.symbol == null)) | .[:length - $users] |
	length == 1 and (.[0].reason | test("init.text of the module kes_gamma.*--debug-dir"))' --argjson users $users

# lines_resolve ARGUMENT...
lines_resolve() {
	exits 0 '' kestrace report --json "$@"
	holds out 'map(select(.event == "kernel_stack") | .stack | map(select(.module == "kes_gamma" and .group != "gamma_allocate") |
		[.symbol, (.frames[-1] | .function, (.file | sub(".*/"; "")), .line)])) ==
		[[["gamma_slow_init", "gamma_slow_init", "kes_gamma.c", $init]],
		 [["gamma_work", "gamma_work", "kes_gamma.c", $work], ["gamma_set", "gamma_set", "kes_gamma.c", $set]]]' \
		--argjson init "$(marked "$source" init)" --argjson work "$(marked "$source" work)" \
		--argjson set "$(marked "$source" set)"
}

claim "with it, plain or compressed, each frame has its line"
for packing in cat: xz:.xz gzip:.gz zstd:.zst; do
	rm -rf tree
	mkdir -p tree/lib/modules/any/extra
	"${packing%:*}" <"$module" >"tree/lib/modules/any/extra/kes-gamma.ko${packing#*:}"
	lines_resolve run.kes --sysroot tree
done
lines_resolve run.kes --debug-dir tree
kestrace report run.kes --debug-dir tree >with_files
grep -qE "call_site=gamma_allocate.*# called at .*kes_gamma.c:$(marked "$source" allocate)\$" with_files
grep -qE "^ => gamma_slow_init \[kes_gamma\] at .*kes_gamma.c:$(marked "$source" init)\$" with_files

claim "a symbolized capture shows the same with no files"
exits 0 'with source lines' kestrace symbolize run.kes --debug-dir tree -o shared.kes
lines_resolve shared.kes
kestrace report shared.kes >without_files
same_files without_files with_files

claim "a module of another build is refused, with both ids"
mkdir wrong
cp "$share/opt/kes_beta.ko" wrong/kes_gamma.ko
exits 0 "its build-id is $(build_id_of wrong/kes_gamma.ko), but that of the device's module kes_gamma is $(build_id_of "$module")" \
	kestrace report run.kes --debug-dir wrong
lacks out beta

claim "a place as the kernel prints it gets the same line"
jq -r 'select(.event == "kmalloc") | " called from " + .symbols.call_site' run.json | tail -n 1 >log
exits 0 '' kestrace resolve run.kes --debug-dir tree --text log
has out "kes_gamma.c:$(marked "$source" allocate))"

claim "a System.map is moved to where the kernel lay, even for a capture with no symbols"
mv run.kes named.kes
record_until 'any(.stack and (.comm | startswith("kworker")))' -e sched_switch --stack=kernel
holds run.json 'map(select(.event == "kernel_stack"))[0].text | test("=> \\[kernel\\]\\+0x")'
kestrace symbols named.kes | grep -v '\[' | while read -r address type name; do
	printf '%016x %s %s\n' $((0x$address - 0x200000)) "$type" "$name"
done >System.map
exits 0 '' kestrace report run.kes --kallsyms System.map
has out ' => kthread'
same "$(kestrace resolve run.kes --kallsyms System.map --json _stext | jq -r .address)" "0x$(cut -d' ' -f1 stext)"
