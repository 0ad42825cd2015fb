#!/usr/bin/env bash
# Usage: seeds.sh FUZZ_SEEDS KESTRACE
#
# Fills the current folder with a folder of valid inputs for each fuzz target, using those two programs.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
capture=$root/test/data/v1-armhf.kes

mkdir -p frames line config kallsyms formats pages packs trace_dat text probe_specs line_table expressions log log_lines unwind btf
"$1" "$capture"

# Open, data, a probe after a gap, a request to send again, and close.
printf '\1\0\1\0\0\0\0\0\2\0\1\0\0\0\4\3a=\n\3\0\1\7\0\0\4\0\4\0\1\0\5\0\4\0\5\0\1\0\0\0\0\0' >line/talk

version6=(trace_dat/cut-*)
for compression in none zstd; do
	trace-cmd convert -i "${version6[0]}" -o "trace_dat/7-$compression" --file-version 7 \
		--compression "$compression" >/dev/null 2>&1
done

"$2" symbols "$capture" | sed -n '1,30p;/\[/p' | sed -n 1,60p >kallsyms/armhf
# shellcheck disable=SC2016
printf '%s\r\n' 'ffff800008010000 T _stext' 'ffff800008010040 t f.cfi' 'ffff800008010080 t $x' \
	'ffff800008020000 T _etext' 'ffff800008030000 D data' $'ffff800001000000 t g\t[module]' >kallsyms/arm64

cp "$root/test/data/hiprofiler.txt" config
"$2" record --print-config -d 1s -e sched -e kmalloc -f 'bytes_req > 9' --stack --graph vfs_read --pid 1 \
	--probe 'vfs_read %r1' --agent-cpus 0-1 --ring 1M --trigger 'a if b' --after 1s -- ls -l >config/text
protoc -I "$root/proto" --encode kestrace.SessionConfig config.proto <config/text >config/binary
echo '{"durationMs": "10", "ftrace": {"events": ["a\u00e9"], "pids": [1e2]}, "plugin": [{"name": "x"}]}' >config/json
printf '%s\n' "# all forms" "ftrace <events: ['a\\x41' \"b\\101\"], pids: 0x10; function { all_functions: t }>" >config/forms

# shellcheck disable=SC2016
printf '%s\n' 'vfs_read count file->f_flags:x32' 'name=vfs_read%return $retval' 'fs/open.c:12 $vars' \
	'f@a.c:3-9' 'f+0x10 v=+8(%x0):string a[1].b@user' 'f;ret=*("a b") $params' 'ns::f:2+3 @sym+4' |
	split -l 1 - probe_specs/

# Each version of DWARF, its 64-bit form, and a big-endian target.
for variant in 'gcc -gdwarf-2' 'gcc -gdwarf-5' 'clang-14 -gdwarf-4 --target=powerpc64' 'clang-14 -gdwarf-5 -gdwarf64'; do
	$variant -O2 -ffreestanding -ffunction-sections -c "$root/test/programs/kernel.c" -o lines.o
	llvm-objcopy-14 --dump-section ".debug_line=line_table/${variant// /}" lines.o
done
rm lines.o

for target in bpfel bpfeb; do
	clang-14 --target=$target -g -O2 -c "$root/test/programs/described.c" -o described.o
	llvm-objcopy-14 --dump-section ".BTF=btf/$target" described.o
done
rm described.o
printf '%s\n' '1 70 HIGH' 'serve order:x8 level:s4:1 pair:r16' 'serve order:x8' >btf/lines

# fuzz_expressions.c describes the first four bytes. Each line's comment names the operations that follow them.
while read -r name bytes _; do
	printf '%b' "$(sed -E 's/-//g; s/../\\x&/g' <<<"$bytes")" >"expressions/$name"
done <<'END'
register 00060800-50 reg0
frame 02040401-9c-916c call_frame_cfa; fbreg -20
frame_register 00000401-6d-911006 reg29; fbreg 16, deref
pieces 01040800-529304-7d089304 reg2, piece 4, breg13 8, piece 4
bit_pieces 03010400-509d1000-309f9d1000 reg0, bit_piece 16, lit0, stack_value, bit_piece 16
entry_value 02060400-f3015523109f GNU_entry_value(reg5), plus_uconst 16, stack_value
constant 00050200-9e023412 implicit_value 0x1234
static 01040400-0310100000-9f addr 0x1010, stack_value
arithmetic 01040400-7400-7501-12-16-17-1e-1b-19-33-25-9401-9f breg4, breg5, dup, swap, rot, mul, div, abs, lit3, shr, deref_size 1, stack_value
END

# Small programs with each kind of table, and the rules that a host might send.
for variant in gcc 'aarch64-linux-gnu-gcc -mbranch-protection=standard' 'aarch64-linux-gnu-gcc -Wl,--eh-frame-hdr' \
	arm-linux-gnueabihf-gcc 'arm-linux-gnueabihf-gcc -marm -fno-omit-frame-pointer'; do
	$variant -O2 -s -funwind-tables -static -nostdlib -Wl,-n,-e0,--no-warn-rwx-segments,--unresolved-symbols=ignore-all "$root/test/programs/nested.c" \
		-o "unwind/${variant// /}"
done
protoc -I "$root/proto" --encode kestrace.FrameRules cpu.proto >unwind/sent <<'END'
rules { kind: 1 base_register: 13 offset: 16 return_offset: -4 register_offsets: [-8, 0] }
rules { kind: 1 base_register: 7 offset: 8 return_offset: -4 }
rules { kind: 2 }
row_steps: [0, 8, 40, 4] row_rules: [0, 1, 2, 0]
END

split -l 12 "$root/test/data/oops.txt" log/
split -l 40 "$root/test/data/oops.txt" log_lines/
printf '%s\n' '3,9,5140900,-,caller=T4;a\x0ab' ' SUBSYSTEM=pci' >log_lines/kmsg
printf '%s\n' 'Jan  1 00:00:07 board user.err app[1]: x' '2026-03-01T10:00:00Z board a: [warn] y' >log_lines/syslog
printf '__MONOTONIC_TIMESTAMP=5\nPRIORITY=3\n_PID=1\nMESSAGE\n\1\0\0\0\0\0\0\0a\n\n' >log_lines/journal

cp "$root"/test/data/text/* text
{ printf 'TRACE:\n\x78\x9c'; gzip -n <text/android.txt | tail -c +11; } >text/compressed
xz -dc "${capture%.kes}.trace.txt.xz" | sed -n 1,40p >text/armhf

# Inputs that once found a fault.
[ ! -d "$root/test/data/fuzz" ] || cp -r "$root/test/data/fuzz"/. .
