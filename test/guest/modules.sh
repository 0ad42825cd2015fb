#!/usr/bin/env bash
# A module that is loaded during a session has its own names, for as long as it is there.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

start_recording run "${board[@]}" -e kmalloc -f 'bytes_req == 4242' --print
for module in alpha beta; do
	# kallsyms takes a moment to read, and the module must stay for that. Its name shows when it has.
	guest "insmod /opt/kes_$module.ko; grep -w ${module}_poked /proc/kallsyms" >>addresses
	named() {
		guest "echo 1 >/sys/module/kes_$module/parameters/poke; sleep 0.3"
		grep -q "call_site=${module}_poked" run.out
	}
	eventually named
	guest "rmmod kes_$module; sleep 1; echo >trace"
done
stop_recording run
cat addresses

claim "every event has the function of the module that was there, even one from before its symbols were read"
holds run.json 'map(.symbols.call_site | sub("\\+0x[0-9a-f]+/0x[0-9a-f]+"; "")) |
	unique == ["alpha_poked [kes_alpha]", "beta_poked [kes_beta]"] and . == sort'

claim "the capture has both modules' symbols"
kestrace symbols run.kes | grep -E ' (alpha|beta)_poked' | sort >got
sort addresses >expected
same_files got expected
