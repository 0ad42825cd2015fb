#!/usr/bin/env bash
# Where a return probe goes in a program, and where the program's file is found. test/guest/returns.sh runs them.
# shellcheck disable=SC2016 # probes have their own "$"
# shellcheck source=test/support/programs.sh
. "$(dirname "$0")/../support/programs.sh"

# their_returns FILE SYMBOL: the file offset of each return instruction, as llvm-objdump reads them.
their_returns() {
	local shift address size
	read -r address size _ < <(llvm-nm-14 -S "$1" | grep " $2\$")
	shift=$(readelf -SW "$1" | sed -nE 's/.* \.text +PROGBITS +([0-9a-f]+) ([0-9a-f]+) .*/0x\1 - 0x\2/p')
	llvm-objdump-14 --no-show-raw-insn -d "--start-address=0x$address" "--stop-address=$((0x$address + 0x$size))" "$1" |
		sed -nE 's/^ *([0-9a-f]+):\s+(ret[ql]?|bx\w*\s+lr|pop\w*\s+\{.*pc\}|ldr\s+pc, \[sp\].*)\s*$/0x\1/p' |
		while read -r address; do hex "$address - ($shift)"; done | xargs
}
our_returns() {
	kestrace probe -x "$1" "$2%return" | sed -E 's/^p:[^ ]+ .*:(0x[0-9a-f]+)$/\1/' | xargs
}

claim "a function has a plain probe at each of its return instructions, also behind a switch"
for arch in arm64 arm x86_64 riscv64; do
	compile clang $arch "$programs/unwinding.cc" -l:libstdc++.so.6 -o app
	same "$(our_returns app job::work)" "$(their_returns app _ZN3job4workEi)"
	same "$(our_returns app job::choose)" "$(their_returns app _ZN3job6chooseEi)"

	exits 1 'job::shout(char const*)+0x0 is a tail call of puts' kestrace record --print-config -x app --latency job::shout
	has err -fno-optimize-sibling-calls
	exits 1 'is a tail call of job::work(int); use --latency' kestrace probe -x app job::offset%return
	exits 0 'left out 1 of 2 functions' kestrace record --print-config -x app --latency 'job::[sw][ho][or][uk]*'
done
printf '%s\n' 'volatile int v;' 'int pick(int n) { switch (n) { case 0: return v + 11; case 1: return v * 7; case 2: v = 3; return 1;' \
	'case 3: return 90 - v; case 4: return v | 64; case 5: while (v) v--; return 0xc3c3c3; default: return -1; } }' >pick.c
for build in arm64 arm x86_64 'x86_64 -fno-pic' 'x86_64 -m32 -fno-pic' riscv64 'riscv64 -fno-pic'; do
	# shellcheck disable=SC2086
	compile gcc $build -ffreestanding -nostdlib -static -e pick pick.c -o plain
	theirs=$(their_returns plain pick)
	! grep -q pick.cold plain || theirs+=" $(their_returns plain pick.cold)"
	same "$(our_returns plain pick)" "$theirs"
done

claim "a tail call through an array of functions is not taken for a switch"
printf '%s\n' 'int one(void) { return 1; }' 'int (*handlers[])(void) = { one, 0 };' \
	'int dispatch(int n) { return n < 0 ? -1 : handlers[n](); }' >dispatch.c
for bits in -m64 -m32; do
	compile gcc x86_64 $bits -fno-pic -nostdlib -static -e dispatch dispatch.c -o plain
	same "$(kestrace probe -x plain dispatch%return | cut -d' ' -f1)" r:kestrace/dispatch__return
done

claim "the kernel's own return probe follows a tail call out of the file, but only where nothing can unwind"
printf '%s\n' '#include <stdio.h>' '#include <pthread.h>' '__attribute__((noinline)) int say(const char *text) { return puts(text); }' \
	'__attribute__((noinline)) int call(int (*volatile function)(void)) { return function(); }' \
	'int main(int count, char **words) { EXTRA; return say(*words) + 1; }' >tail.c
compile gcc arm64 -DEXTRA= tail.c -o app
same "$(kestrace probe -x app 'say%return $retval' | cut -d' ' -f1,3)" 'r:kestrace/say__return retval=$retval:s32'
compile gcc arm64 '-DEXTRA=pthread_cancel(count)' tail.c -o app
exits 1 'and it uses pthread_cancel' kestrace probe -x app say%return
exits 1 'jumps through a pointer' kestrace probe -x app call%return
compile gcc arm64 -DEXTRA= -shared -fPIC tail.c -o library.so
exits 1 'any user of a library may do that' kestrace probe -x library.so say%return

claim "a program is found by its name under --debug-dir, and an error names only what is still missing"
mkdir -p build/deep empty
cp app build/deep/tool
same "$(kestrace probe --debug-dir build -x /usr/bin/tool main | cut -d: -f2)" 'kestrace/main /usr/bin/tool'
same "$(kestrace probe --sysroot empty --debug-dir build -x /usr/bin/tool main | cut -d: -f2)" 'kestrace/main /usr/bin/tool'
exits 1 'no --debug-dir has a file tool' kestrace probe --debug-dir empty -x /usr/bin/tool main
exits 1 'is not under the sysroot' kestrace probe --sysroot empty -x /usr/bin/tool main
lacks err 'give --sysroot'

claim "a number that may lie in a buffer is not checked by a string, which could be too long for the kernel"
printf '%s\n' 'struct pixel { int value; };' 'struct image { unsigned width, row[8]; };' \
	'int draw(unsigned *words, float *levels, struct pixel *pixels, struct image *image, int *count) { return *count; }' >draw.c
compile gcc arm64 -nostdlib -static -e draw draw.c -o app
for value in '*words' '*levels' 'pixels[2].value' 'image->row' 'count[1]'; do
	exits 0 '' kestrace record --print-config -x app --probe "draw $value"
	has out arguments
	lacks out 'checks {'
done
exits 0 '' kestrace record --print-config -x app --probe 'draw *count image->width'
same "$(grep -c 'checks {' out)" 2

claim "a local is not available before its declaration has run"
printf '%s\n' 'int main(int count, char **words) {' 'count++;' 'int late = count * 2;' 'return late; }' >late.c
compile gcc arm64 -O0 late.c -o app
exits 1 'It is available at line 4' kestrace probe -x app 'late.c:3 late'
exits 1 'its declaration, at line 3, has not run yet' kestrace probe -x app 'late.c:2 late'
