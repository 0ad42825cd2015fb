#!/usr/bin/env bash
# What `cmake --install` puts in place, by component, works from a prefix that has moved.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

claim "each file is in one component"
for component in device host development; do
	cmake --install "${OBJECTS:?ctest sets this}" --component $component --prefix "$PWD/$component" >/dev/null
	(cd $component && find . -type f) >$component.list
done
cmake --install "$OBJECTS" --prefix "$PWD/whole" >/dev/null
(cd whole && find . -type f | sort) >expected
sort ./*.list >got
same_files got expected
same "$(cd device && echo bin/* lib/kestrace/*)" \
	'bin/kestraced bin/kestraced-static lib/kestrace/cpu.so lib/kestrace/ftrace.so lib/kestrace/heap.so lib/kestrace/libkestrace-heap.so lib/kestrace/logs.so lib/kestrace/stats.so'
same "$(cd host && echo bin/*)" bin/kestrace
mv whole moved
prefix=$PWD/moved
PATH=$prefix/bin:$PATH

# runs_example: the daemon finds the example plugin in its own prefix. It is then removed.
runs_example() {
	echo 17 >number
	echo "duration_ms: 300 plugin { name: 'example' options { key: 'file' value: '$PWD/number' } }" |
		exits 0 '' kestraced --state-dir state --config - --output example.kes
	exits 0 '' kestrace report example.kes
	has out 'value = 17'
	rm "$prefix/lib/kestrace/example.so"
}

claim "a plugin builds by pkg-config"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
same "kestrace $(pkg-config --modversion kestrace)" "$(kestrace --version)"
read -ra flags < <(pkg-config --cflags kestrace)
cc -shared -fPIC "${flags[@]}" "$prefix/share/kestrace/example.c" -o "$(pkg-config --variable=plugindir kestrace)/example.so"
runs_example

claim "and by the CMake project of the manual"
mkdir project
cp "$prefix/share/kestrace/example.c" project
# shellcheck disable=SC2016 # Markdown's own
sed -n '/^```cmake/,/^```$/{/^```/!p}' "$root/docs/plugins.md" >project/CMakeLists.txt
exits 0 '' cmake -S project -B project/build -G Ninja "-DCMAKE_PREFIX_PATH=$prefix"
exits 0 '' cmake --build project/build --target install
runs_example

# completions WORD...: what bash offers for the last word.
completions() (
	set +eu
	trap - ERR
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	"$(complete -p "$1" | sed 's/.*-F \([^ ]*\).*/\1/')" "$1"
	printf '%s\n' "${COMPREPLY[@]}"
)
# shellcheck source=/dev/null
. "$prefix/share/bash-completion/completions/kestrace"

claim "each command has a clean man page with every word of its help, and each of its flags is completed"
words() {
	tr -cs 'a-z0-9_-' '\n' | sort -u
}
for page in "$prefix"/share/man/man*/*; do
	read -ra command < <(basename "${page%.?}" | sed 's/-/ /')
	groff -man -Tascii -P-cbou -ww -rLL=300n "$page" >text 2>warnings
	empty "$(cat warnings)"
	"${command[@]}" --help | sed -E 's/^(Usage|Options|Commands|Examples)://' >help
	empty "$(comm -23 <(words <help) <(words <text))"
	[ "${command[*]}" != kestrace ] || continue
	same "$(completions "${command[@]}" -- | sort | xargs)" "$({ echo --help; cut -c7- help | grep -o '^--[a-z0-9-]*' || true; } | sort | xargs)"
	echo "${command[1]-}"
done | grep . | sort >documented
completions kestrace '' | grep -v '^-\|^help$' | sort >offered
same_files offered documented
has offered record
same "$(completions kestrace rep) $(completions kestrace record --dur)" 'report --duration'
empty "$(completions kestrace record -d -)$(completions kestrace record -- ls --)"
