#!/usr/bin/env bash
# The size of the static agent, stripped.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

"$root/build_scripts/build.sh" arm64 armhf arm64-events armhf-events
# size_of BUILD
size_of() {
	cmake --install "$root/build/obj/$1" --component device --strip --prefix "$PWD/$1" >/dev/null
	stat -c %s "$1/bin/kestraced-static"
}

echo '| Agent | Bytes, arm64 | Bytes, armhf |'
echo '|---|---|---|'
echo "| every plugin, TLS, libunwind, glibc | $(size_of arm64) | $(size_of armhf) |"
echo "| events alone, musl | $(size_of arm64-events) | $(size_of armhf-events) |"
