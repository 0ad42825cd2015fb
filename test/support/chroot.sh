# shellcheck shell=bash
: "${root:?source lib.sh first}"

[ "$(uname -m)" = x86_64 ] || skip "this needs an x86-64 machine"
[ "$(id -u)" = 0 ] || sudo -n true || skip "a chroot needs root, or sudo without a password"

# inside SUITE ARCH COMMAND...: it must succeed there. Its output is left in `log`.
inside() {
	"$root/build_scripts/chroot.sh" "$@" >log 2>&1 || fail "$*: $(grep -m 20 ': error:' log || true; tail -n 100 log)"
}
