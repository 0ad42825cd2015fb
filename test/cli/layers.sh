#!/usr/bin/env bash
# Includes point one way.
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
may_include services/kernel base
may_include services/wire base
may_include services/daemon base wire
may_include services/input base
may_include services/symbols base kernel input
may_include services/probes base kernel symbols
may_include services/trace base kernel wire input symbols
may_include services/views base kernel wire symbols trace
may_include services/collector base kernel wire input symbols probes trace views
may_include plugins/common base
for plugin in ftrace cpu stats; do
	may_include plugins/$plugin base kernel common
done
if grep -r '#include "' "$root/include"; then fail "a public header includes a private one"; fi
