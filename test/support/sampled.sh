# shellcheck shell=bash
# For tests that sample programs on a board.
# shellcheck source=test/support/guest.sh
. "$(dirname "${BASH_SOURCE[0]}")/guest.sh"
# shellcheck source=test/support/programs.sh
. "$root/test/support/programs.sh"

# An emulator on a busy machine can stall for longer than the usual buffer lasts.
# The MIPS board has too little memory for more than half as much.
if [ "$arch" = mipsel ]; then roomy_kb=16384; else roomy_kb=32768; fi
echo "cpu { buffer_size_kb: $roomy_kb }" >roomy
mkdir debug
debug=(--sysroot "$("$root/build_scripts/guest/libc_files.sh" "$BOARD")" --debug-dir "$PWD/debug")
export debug

# put_program NAME ARCH ARGUMENT...: the board gets /tmp/NAME stripped, and the folder `debug` gets it with its symbols.
put_program() {
	compile gcc "${@:2}" -o "debug/$1"
	put_stripped "$1" "$2"
}

# put_stripped NAME ARCH: the same, for a program that is in `debug` already.
put_stripped() {
	"$(triple_of "$2")-objcopy" --strip-all "debug/$1" "$share/program"
	guest "cp /share/program /tmp/$1"
}

# stacks_of FILE TASK ARGUMENT...: the task's samples, as JSON lines with the `names` of their frames.
stacks_of() {
	kestrace report --json "$1" --comm "$2" -e sample "${@:3}" | jq -c '.fields + { pid, names: [.stack[].symbol] }'
}

# percent FILE CONDITION: the share of the samples from stacks_of that meet the jq CONDITION.
percent() {
	jq -s "def under(name): .names | index(name) != null; 100 * (map(select($2)) | length) / length | round" "$1"
}
