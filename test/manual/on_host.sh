#!/usr/bin/env bash
# Every example in the manual is listed in examples.txt. Those for plugins run here, and those that no test runs
# by default have their flags parsed.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/manual.sh
. "$root/test/support/manual.sh"

# A checkout whose daemon has none of the bundled plugins, so that it cannot trace this machine.
mkdir -p build/host/{bin,lib/kestrace} plugins
ln -s "$root/include" include
ln -s "$root/plugins/example" plugins
ln -s "$PREFIX/include" build/host
ln -s "$PREFIX/bin/kestrace" build/host/bin
cat >build/host/bin/kestraced <<END
#!/bin/sh
exec kestraced --plugin-dir '$PWD/build/host/lib/kestrace' --state-dir '$PWD/state' "\$@"
END
chmod +x build/host/bin/kestraced

# Some flags look for their file as they are parsed.
mkdir rootfs linux src
touch run.kes vmlinux build/i2c-mine.ko

# parse_flags PROGRAM ARGUMENT...: --help is obeyed only after the flags before it have been accepted.
parse_flags() {
	local word words=()
	for word in "$@"; do
		[ "$word" != -- ] || break
		words+=("$word")
	done
	exits 0 '' "${words[@]}" --help
	has out Usage:
}

test_example() {
	case $way in
	board | fleet) return ;;
	host) claim "$page: $example" ;;
	vmlinux) echo "NOT RUN without --full: $page: $example" ;;
	not-run) echo "NOT RUN: $page: $example: ${reason:?an example that is not run needs a reason}" ;;
	*) fail "examples.txt has the unknown way '$way'" ;;
	esac
	case $way:$example in
	host:c:*) cp "$block" hello.c ;;
	host:*) eval "$example" ;;
	*:kestrace\ * | *:kestraced\ *) eval "parse_flags $example" ;;
	*:KESTRACED_OPTIONS=*) eval "$example; parse_flags kestraced \$KESTRACED_OPTIONS" ;;
	esac
}

claim "parsing refuses a wrong flag, although --help follows"
exits 2 'unknown option' kestrace record "$B" --no-such-flag --help

for_each_example test_example

claim "the manual's first plugin has given its warning"
exits 0 '' kestrace info --json hello.kes
holds out '.[0].warnings | any(tostring | test("\\bhi\\b"))'

claim "the table that the manual shows is the real one"
sed -n '/^## Adding a table/,/^| Member/p' "$root/docs/development.md" | sed '1,/^```c$/d; /^```$/,$d' >shown.c
same_files shown.c "$root/services/analysis/tables/probes.c"
