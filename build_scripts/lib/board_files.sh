# shellcheck shell=bash
# The start of a script that fetches files for the board that its one argument names. It sets `image` to that
# board's folder in the cache, and `arch` to its Debian architecture.
shopt -s inherit_errexit
# shellcheck source=build_scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=build_scripts/lib/foreign.sh
. "$root/build_scripts/lib/foreign.sh"

case $#:${1-} in
1:arm64 | 1:armhf | 1:arm64-16k | 1:amd64) ;;
*)
	usage >&2
	exit 2
	;;
esac
image=$("$root/build_scripts/guest/image.sh" "$1")
arch=${1%-16k}
export image arch
