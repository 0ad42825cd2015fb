# shellcheck shell=bash
# Paths, messages, the download cache, and the installing of Debian packages on this machine.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# A test has a cache of its own, and says where the downloads stay.
cache=${KESTRACE_DOWNLOADS:-${KESTRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kestrace}}
[[ $cache = /* ]] || cache=$PWD/$cache
export root cache

say() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

# Prints the comment at the top of the calling script.
usage() {
	sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		command -v sudo >/dev/null || die "this needs root, and sudo is missing: $*"
		sudo "$@"
	fi
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
	local output
	if ! output=$("$@" 2>&1); then
		printf '%s\n' "$output" >&2
		die "failed: $*"
	fi
}

# need_packages NAME...: installs those that are missing.
need_packages() {
	command -v dpkg-query >/dev/null ||
		die "these scripts need Debian 12 or 13; elsewhere, install the equivalents of '$*' and run cmake"
	local name missing=()
	for name in "$@"; do
		[ "$(dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | sort -u)" = installed ] ||
			missing+=("$name")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	say "installing with apt-get: ${missing[*]}"
	# apt fails at once when another apt is running, so builds take turns by a lock on its folder.
	local apt_get=(flock --close /var/lib/apt env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600)
	# One broken third-party source must not stop us; a missing package fails below.
	as_root "${apt_get[@]}" -qq update || true
	quietly as_root "${apt_get[@]}" -y --no-install-recommends install "${missing[@]}"
}

# locked PATH COMMAND...: runs the command in a subshell, once no other process has locked PATH.
locked() {
	mkdir -p "${1%/*}"
	(
		flock 9
		"${@:2}"
	) 9>"$1.lock"
}

# cached PATH COMMAND...: prints PATH, a file or folder in the cache. If it is missing, COMMAND is first run with one
# more argument, a temporary path to create, which is then renamed to PATH. So no build sees half an entry, and
# of several builds that need it at once, one makes it while the others wait.
cached() {
	[ -e "$1" ] || locked "$1" make_cache_entry "$@" >&2
	printf '%s\n' "$1"
}

make_cache_entry() {
	[ ! -e "$1" ] || return 0
	say "making $1"
	rm -rf "$1.new"
	"${@:2}" "$1.new"
	mv "$1.new" "$1"
}

# fingerprint WORD...: a short name that changes whenever the words do.
fingerprint() {
	printf '%s\n' "$@" | sha256sum | cut -c1-12
}
