#!/usr/bin/env bash
# Several builds can share the download cache.
# shellcheck disable=SC2016 # the inner shell has its own "$"
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

export KESTRACE_DOWNLOADS=$PWD/cache
# build SCRIPT: runs it as a build script would.
build() {
	bash -euc '. "$root/build_scripts/lib/common.sh"; . "$root/build_scripts/lib/foreign.sh"; '"$1"
}

# is_awaited PATH: a flock that has it open sleeps, and runs no command. In a PID namespace, /proc/locks would not show that.
is_awaited() {
	local pid fd
	for pid in $(pgrep -x -r S flock); do
		for fd in "/proc/$pid"/fd/*; do
			[ "$fd" -ef "$1" ] && ! pgrep -P "$pid" >/dev/null && return 0
		done
	done
	return 1
}

claim "of two builds that need an entry at once, one makes it, and neither sees it half made"
mkfifo go
slowly='download() { mkdir "$1"; echo started >>downloads; read -r _ <go; touch "$1/whole"; }
	ls "$(cached "$cache/entry" download)"'
build "$slowly" >first &
first=$!
eventually test -s downloads
build "$slowly" >second &
eventually is_awaited cache/entry.lock
[ ! -e cache/entry ] || fail "the entry is there before it is whole"
echo >go
wait $first
wait $!
same "$(cat first second downloads | xargs)" 'whole whole started'

claim "a download that fails leaves no entry, and the next starts afresh"
exits 1 '' build 'download() { mkdir "$1"; touch "$1/half"; false; touch "$1/whole"; }; cached "$cache/other" download'
[ ! -e cache/other ] || fail "a failed download left an entry"
exits 0 '' build 'download() { mkdir "$1"; touch "$1/whole"; }; ls "$(cached "$cache/other" download)"'
same "$(cat out)" whole

claim "apt waits while another build uses the same package lists"
mkdir cache/apt-arm64
exec {lock}<cache/apt-arm64
flock "$lock"
build 'foreign_apt arm64 apt-config dump APT::Architecture' >dumped &
eventually is_awaited cache/apt-arm64
flock --unlock "$lock"
wait $!
has dumped '"arm64"'
