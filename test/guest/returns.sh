#!/usr/bin/env bash
# A program whose stack is unwound runs unchanged under return probes; and a read that faults has no value.
# shellcheck disable=SC2016 # jq, probes and the board have their own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"
# shellcheck source=test/support/programs.sh
. "$root/test/support/programs.sh"

arch=$(fact_of "$arch" probed)
read -r _ buffer size < <(fact_of "$arch" registers)
mkdir built
# For MIPS, Clang makes no tail calls.
if [ "$arch" = mipsel ]; then compiler=gcc; else compiler=clang; fi
compile $compiler "$arch" "$programs/unwinding.cc" -l:libstdc++.so.6 -Wl,-rpath,/tmp/cxx -o built/unwinding
mkdir -p "$share/cxx"
cp built/unwinding "/usr/$(triple_of "$arch")/lib"/{libstdc++.so.6,libgcc_s.so.1,libm.so.6} "$share/cxx"
guest 'cp -r /share/cxx /tmp'

# hits EVENT FILTER: the jq FILTER of the fields of each hit.
hits() {
	jq -c --arg event "$1" "select(.event == \$event) | .fields | $2" run.json | xargs -d '\n'
}

start_recording run "${board[@]}" --no-symbols --comm unwinding \
	--probe "vfs_write word=+0($buffer):u32 size=$size:u32" -f 'size == 321' \
	--debug-dir built --exec /tmp/cxx/unwinding --latency 'job::work n' --latency 'job::offset n' --latency 'job::bare n' \
	--latency 'chosen=job::work n' -f 'n == 1 || n == 4' --latency job::wait_for_ever \
	--probe 'job::work%return $retval' --probe 'job::choose%return $retval' \
	--probe 'peek item->value far=item->next->value item->pair *count'
read -r caught released slow_ns < <(guest 'LD_LIBRARY_PATH=/tmp/cxx /tmp/cxx/unwinding')
stop_recording run

claim "every exception is caught, and the cancelled thread runs its destructor"
same "$caught $released" '4 1'

claim "each call that returns is timed, and has its own result"
same "$(hits job_work '[.n, .retval]')" '[0,100] [2,102] [4,104] [6,106] [22,122] [8,108] [10,110]'
same "$(hits job_work "select(.n == 4) | .duration_ns >= 2e8 and .duration_ns <= $slow_ns")" true
same "$(hits job_work__return .retval) $(hits job_choose__return .retval)" '100 102 104 106 122 108 110 5 90 -1'
holds run.json 'map(select(.event == "job_work__return")) | all(.text | test("^\\(0x[0-9a-f]+ <- job::work\\(int\\)\\) retval="))'
holds run.json 'map(select(.event == "job_work__return") | .fields) | (map([.__probe_func, .__probe_ret_ip]) | unique | length) == 1'

claim "a tail call is followed, and a call that threw is not paired with the next one's return"
same "$(hits job_offset '[.n, .retval]') $(hits job_bare '[.n, .retval]')" '[2,122] [10,110]'
same "$(hits chosen '[.n, .retval]')" '[4,104]'

claim "a read through a bad pointer has no value, and a true zero has"
same "$(hits peek '[.value, .far, .pair, .count]')" '[7,0,[1,2],7] [0,null,[0,0],0] [null,null,null,null]'
same "$(hits vfs_write .word)" '16843009 null'

claim "no hit is lost to a byte that a long text follows, and no check is a symstr, which can overrun the event"
exits 0 '' kestrace record "${board[@]}" --no-symbols --comm dd -o long.kes \
	--probe "vfs_write byte=+1($buffer):u8 size=$size:u32" -f 'size == 20000' --probe "checked=vfs_write +0($buffer):u32" -f 'common_pid == 0' \
	-- sh -c 'cat /sys/kernel/tracing/kprobe_events; printf %020000d 0 >/tmp/digits; dd if=/tmp/digits of=/dev/null bs=20000; rm /tmp/digits'
has out :string
lacks out :symstr
kestrace report --json long.kes >long.json
holds long.json 'map(select(.event == "vfs_write").fields.byte) == [48]'

claim "where a WARNING would stop the device, no number in a program is read as a string, which may be too long"
guest 'echo 1 >/proc/sys/kernel/panic_on_warn'
trap 'guest "echo 0 >/proc/sys/kernel/panic_on_warn; rm -r /tmp/cxx"; finish' EXIT
exits 0 '' kestrace record "${board[@]}" --no-symbols --debug-dir built --exec /tmp/cxx/unwinding --probe 'peek item->value' \
	-o guarded.kes -- cat /sys/kernel/tracing/uprobe_events
has out value=
lacks out :string

claim "every view demangles a site"
kestrace summary --json run.kes >summary.json 2>/dev/null
has summary.json 'job::work(int)+0x0'
lacks summary.json _ZN3job
lacks run.json _ZN3job
