#!/usr/bin/env bash
# A source gets the rules of a file's .debug_frame from the host, over whatever link there is.
# shellcheck disable=SC2016 # awk has its own "$"
# shellcheck source=test/support/programs.sh
. "$(dirname "$0")/../support/programs.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

mkdir -p root/lib debug
kestrace keygen key
TOOLS=$TOOLS/asker start_daemon --listen tcp://127.0.0.1:0 --key-file key
link=(--key-file key --no-symbols)

# asking SOURCE FOLDER NAME...: prints the block of a source that asks for those files of root/lib.
asking() {
	local name files=()
	rm -rf "$2"
	mkdir "$2"
	for name in "${@:3}"; do files+=("/lib/$name" "$(build_id_of "root/lib/$name")"); done
	plugin "$1" "$PWD/$2" '' "${files[@]}"
}

# Joins the lines "START END RULE..." that follow on with the same rule.
joined() {
	sort -n | awk '{ start = $1; end = $2; $1 = $2 = "" }
		start != until || $0 != rule { if (NR > 1) print from, until rule; from = start; rule = $0 }
		{ until = end } END { if (NR) print from, until rule }'
}

# rows_of_kind KIND TABLE
rows_of_kind() {
	awk -v kind="$1" 'was && $1 > from { print from, $1, rule } { from = $1; was = $2 == kind; rule = $3 " " $4 " " $5 " " $6 " " $7 }' "$2" |
		joined
}

# agrees TABLE NAME: the device's table has the rows that readelf finds in root/lib/NAME.
agrees() {
	local registers
	case $(readelf -h "root/lib/$2") in
	*AArch64*) registers=(-v sp=sp=31 -v followed=x29=29) ;;
	*RISC-V*) registers=(-v sp=sp=2 -v followed=s0=8) ;;
	*X86-64*) registers=(-v sp=rsp=7 -v followed=rbp=6) ;;
	*80386*) registers=(-v sp=esp=4 -v followed=ebp=5) ;;
	*MIPS*) registers=(-v sp=r29=29 -v followed=r30=30) ;;
	*) registers=(-v sp=r13=13 -v 'followed=r7=7 r11=11') ;;
	esac
	eventually test -e "$1"
	readelf -wF "root/lib/$2" | awk "${registers[@]}" -f "$root/test/support/frame_rules.awk" | joined >wanted
	rows_of_kind 1 "$1" >got
	same_files got wanted
}

library=(-shared -fPIC -nostdlib -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-stack-protector)
names=()
for arch in thumb arm arm64 x86_64 riscv64; do
	compile gcc $arch "${library[@]}" "$programs/frames.c" -o root/lib/$arch.so
	names+=("$arch.so")
done
compile gcc mipsel "${library[@]}" -ffunction-sections -Wl,--gc-sections "$programs/frames.c" -o root/lib/mipsel.so
compile clang mips "${library[@]}" -gz "$programs/frames.c" -o root/lib/mips.so
compile gcc x86_64 -m32 "${library[@]}" "$programs/frames.c" -o root/lib/i386.so
compile clang thumb "${library[@]}" "$programs/frames.c" -o root/lib/clang.so
compile gcc thumb "${library[@]}" -gz "$programs/frames.c" -o root/lib/compressed.so
compile gcc thumb "${library[@]}" -ffunction-sections -Wl,--gc-sections "$programs/frames.c" -o root/lib/dropped.so
readelf -wF root/lib/dropped.so >frames
has frames 'pc=00000000..0000'
{
	echo '.cfi_sections .debug_frame; .type long, %function; long: .cfi_startproc'
	echo '.rept 10000; push {r4}; .cfi_adjust_cfa_offset 4; pop {r4}; .cfi_adjust_cfa_offset -4; .endr'
	echo 'bx lr; .cfi_endproc; .size long, . - long'
} >long.s
compile gcc arm -shared -nostdlib long.s -o root/lib/long.so
names+=(mipsel.so mips.so i386.so clang.so compressed.so dropped.so long.so)

claim "the rules are readelf's, for each architecture, with dropped functions, and in several parts"
asking asker a "${names[@]}" >config
touch a/go
start_recording run "$target" "${link[@]}" -c config --sysroot root
for i in "${!names[@]}"; do agrees a/$((i + 1)) "${names[i]}"; done
same "$(wc -l <got)" 20001
stop_recording run

claim "the device's unwinder finds by those rules the frames that the host finds in raw bytes"
for name in thumb arm arm64 riscv64; do
	compile gcc $name "${library[@]}" -fvisibility=hidden -Wl,--defsym=outside=many "$programs/frames.c" -o root/lib/closed.so
	compare_unwinders "$PWD/root" /lib/closed.so 20 >compared
	lacks compared 'the device has'
	(($(cut -d' ' -f1 compared) > 4000)) || fail "too few were compared: $(cat compared)"
done

claim "what a rule cannot say is left to the host, and code that starts a program or a thread is outermost"
cat >odd.s <<'END'
	.cfi_sections .debug_frame
	.macro function name
	.type \name, %function
\name:
	.endm
function odd
	.cfi_startproc
	nop
	.cfi_register r7, ip
	nop
	.cfi_restore r7
	.cfi_register lr, r3
	nop
	.cfi_restore lr
	.cfi_escape 0x0f, 3, 0x7d, 0, 0x06 @ the base is loaded from the stack
	nop
	.cfi_def_cfa ip, 8
	nop
	.cfi_undefined lr
	nop
	.cfi_endproc
	.size odd, . - odd
function _start
	bl odd
	.size _start, . - _start
function __clone
	svc 0
	.size __clone, . - __clone
	blx ip
function other
	nop
	.size other, . - other
END
compile gcc arm -shared -nostdlib -Wl,-Bsymbolic,-Ttext=0x1000 odd.s -o root/lib/odd.so
asking asker a odd.so >config
touch a/go
start_recording run "$target" "${link[@]}" -c config --sysroot root --print
eventually test -e a/1
stop_recording run
same "$(rows_of_kind 1 a/1 | xargs)" '4096 4100 13 0 0 0 0 4112 4116 12 8 0 0 0'
same "$(rows_of_kind 3 a/1 | cut -d' ' -f1,2)" '4100 4112'
# The parent runs in __clone too. Only a call's last byte is at an odd address.
same "$(rows_of_kind 2 a/1 | cut -d' ' -f1,2 | xargs)" '4116 4124 4125 4126 4127 4132'

claim "a file that is not here, or is of another build, gets an empty answer and no message"
id=$(build_id_of root/lib/thumb.so)
compile gcc arm64 -shared -fPIC -nostdlib "$programs/frames.c" -o root/lib/tables.so
mkdir -p b
plugin asker "$PWD/b" '' /lib/absent.so 0123456789abcdef /lib/arm.so "$id" /lib/thumb.so '' '[vdso]' 0123 '' 45 \
	"/../../../../../../../..$PWD/root/lib/thumb.so" "$id" /lib/tables.so "$(build_id_of root/lib/tables.so)" >config
touch b/go
start_recording run "$target" "${link[@]}" -c config --sysroot root
eventually test -e b/7
stop_recording run
empty "$(cat b/[1-7])"
empty "$(grep -v '^kestrace: \(recording\|stopping\|wrote\|read it\)' run.err || true)"

claim "a debug file is enough, whatever the path: from --debug-dir, or from debuginfod"
mkdir -p "debug/.build-id/${id:0:2}"
llvm-objcopy-14 --only-keep-debug root/lib/thumb.so "debug/.build-id/${id:0:2}/${id:2}.debug"
plugin asker "$PWD/b" '' '/opt/renamed (deleted)' "$id" >config
rm b/1
start_recording run "$target" "${link[@]}" -c config --debug-dir debug
agrees b/1 thumb.so
stop_recording run
rm b/1
start_debuginfod debug
DEBUGINFOD_URLS=$server start_recording run "$target" "${link[@]}" -c config
agrees b/1 thumb.so
stop_recording run

claim "each source gets its own answers, in a ring too"
{ asking asker a arm64.so && asking asker2 b thumb.so; } >config
touch a/go b/go
start_recording run "$target" "${link[@]}" -c config --sysroot root --ring 1M
agrees a/1 arm64.so
agrees b/1 thumb.so
stop_recording run

claim "the parts cross a noisy serial line"
asking asker a long.so >config
touch a/go
start_recording run "exec:noise 5000 2>up | kestraced --stdio --plugin-dir '$TOOLS/asker/plugins' --state-dir state" \
	--no-symbols -c config --sysroot root
agrees a/1 long.so
stop_recording run
[ -s up ] || fail 'the line was not noisy'

claim "a request that a dying link swallowed is sent again"
asking asker a long.so >config
start_relay "$target" 0 0
start_recording run "$relayed" "${link[@]}" -c config --sysroot root
kill -STOP "$relay"
touch a/go
eventually test -e a/asked
kill -KILL "$relay"
wait "$relay" 2>/dev/null || true
relay "$relayed" "$target" 0 0 >/dev/null &
agrees a/1 long.so
eventually grep -q reconnected run.err
stop_recording run

claim "a search that hangs does not hold up the end, and one that dies is told of"
for signal in STOP KILL; do
	asking asker a thumb.so >config
	start_recording run "$target" "${link[@]}" -c config --sysroot root
	searcher=$(pgrep -P "${recorders[run]}")
	kill -$signal "$searcher"
	[ $signal = STOP ] || eventually is_gone "$searcher"
	touch a/go
	eventually test -e a/asked
	stop_recording run
	is_gone "$searcher"
	[ $signal = KILL ] || lacks run.err 'ended early'
done
has run.err 'the process that reads debug files for the device ended early'

claim "a detached session keeps its first 512 requests for the host that attaches"
id=$(build_id_of root/lib/arm.so)
mapfile -t files < <(for _ in {1..600}; do printf '%s\n' /lib/arm.so "$id"; done)
{ rm -r a && mkdir a && plugin asker "$PWD/a" '' "${files[@]}" && asking asker2 b arm64.so; } >config
touch a/go
session=$(kestrace record "$target" "${link[@]}" -c config --sysroot root --ring 1M --detach 2>/dev/null)
eventually test -e a/asked
kestrace attach "$target" "$session" --key-file key --sysroot root -o run.kes 2>run.err &
recorders[run]=$!
agrees a/512 arm.so
# Answers come in order, so any more for the first source would come before this one.
touch b/go
agrees b/1 arm64.so
stop_recording run
same "$(find a -name '[0-9]*' | wc -l)" 512

claim "a source learns that the spool is full before its writes wait"
{ asking asker a && echo 'spool_size_kb: 64'; } >config
touch a/flood
session=$(kestrace record "$target" "${link[@]}" -c config --detach 2>/dev/null)
eventually test -e a/held
kestrace sessions "$target" --key-file key --json >sessions.json
holds sessions.json 'any(.held_bytes >= 65536)'
exits 0 '' kestrace attach "$target" "$session" --key-file key --stop -o held.kes

claim "it is not told so when the session is only late in reading"
asking asker a >config
start_recording run "$target" "${link[@]}" -c config
session=$(pgrep -nP "$daemon")
kill -STOP "$session"
touch a/flood
has_written_much() { [ -e a/held ] || [ -e a/much ]; }
eventually has_written_much
kill -CONT "$session"
stop_recording run
[ ! -e a/held ] || fail 'it was told that the spool is full'
