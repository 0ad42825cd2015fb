#!/usr/bin/env bash
# Includes point one way: among folders, and among files.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# may_include FOLDER OTHER...: FOLDER's files include only each other, the schema and the OTHERs.
may_include() {
	claim "$*"
	grep -rhoE '#include "[a-z_]+/' "$root/$1" | cut -d'"' -f2 | sort -u >used
	[ -s used ] || fail "$1 includes nothing"
	printf '%s/\n' "${1##*/}" "${@:2}" | sort | comm -23 used - >extra
	[ ! -s extra ] || fail "$1 includes $(xargs <extra)"
}

may_include services/base
may_include services/arch base
may_include services/unwind base arch
may_include services/kernel base
may_include services/format base
may_include services/transport base format
may_include services/config base
may_include services/daemon base kernel format transport config
may_include services/client base kernel format transport config
may_include services/input base
may_include services/symbols base arch unwind kernel input
may_include services/probes base kernel symbols
may_include services/capture base arch unwind kernel format input symbols
may_include services/timeline base kernel symbols capture
may_include services/analysis base capture timeline
may_include services/compare base config input capture timeline analysis
may_include services/render base kernel format config symbols capture timeline analysis compare
may_include services/viewer base input symbols capture timeline analysis compare render
may_include services/cli base kernel format transport config client input symbols probes capture timeline analysis compare render viewer
may_include plugins/common base kernel
may_include plugins/sampling base arch unwind kernel common
for plugin in ftrace cpu stats logs; do
	may_include plugins/$plugin base arch kernel common sampling
done
may_include plugins/heap base arch unwind kernel common sampling
if grep -r '#include "' "$root/include"; then fail "a public header includes a private one"; fi

# sort_includes FOLDER...: fails, and names the files, if they include each other in a circle. NAME.c and NAME.h are one.
sort_includes() {
	local folder
	for folder in "$@"; do
		(cd "$folder" && grep -roE --include='*.[ch]' '^#include "[a-z0-9_/]+\.h"' .)
	done | sed -E 's,^\./(.*)\.[ch]:#include "(.*)\.h",\1 \2,' | tsort >sorted
}

claim "no files include each other in a circle"
sort_includes "$root/services" "$root/plugins"
has sorted capture/reader
has sorted common/emit
mkdir -p circle/part
echo '#include "part/b.h"' >circle/part/a.c
echo '#include "part/c.h"' >circle/part/b.h
echo '#include "part/a.h"' >circle/part/c.c
exits 1 part/b sort_includes circle

claim "what a capture and a reader are made of is private to their folder"
grep -rlE '#include "capture/(metadata|merge|calls|counts|kes/[a-z_]+)\.h"' "$root/services" >including
if grep -v /services/capture/ including; then fail "those files include it"; fi

claim "no file writes JSON's keys by hand"
if grep -rlE '\\"[a-z_%]+\\":' "$root/services" --include='*.[ch]'; then fail "those files do"; fi

claim "only the descriptors in services/arch name an ELF machine"
grep -rlE '\bEM_[A-Z0-9]' "$root/services" "$root/plugins" "$root/include" >naming
grep -q /services/arch/ naming || fail "no descriptor names one"
if grep -v /services/arch/ naming; then fail "those files name one"; fi
