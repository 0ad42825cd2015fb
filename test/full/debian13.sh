#!/usr/bin/env bash
# On Debian 13, the linters and the host's tests pass, and neither GCC 14 nor Clang 19 warns. The scripts make every
# warning an error.
# shellcheck disable=SC2016 # the inner shells have their own "$"
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"
# shellcheck source=test/support/chroot.sh
. "$root/test/support/chroot.sh"

claim "test.sh"
inside trixie amd64 build_scripts/test.sh lint host
has log 'passed: lint host'

claim "Clang builds it too"
inside trixie amd64 bash -ec '. build_scripts/lib/common.sh; need_packages clang
	cmake -S . -B build/obj/clang -G Ninja -DCMAKE_C_COMPILER=clang-19 -DKESTRACE_TESTS=ON -DKESTRACE_WERROR=ON
	cmake --build build/obj/clang -- -k 0
	ctest --test-dir build/obj/clang --output-on-failure --no-tests=error -L unit'

kestrace keygen key
kestrace keygen other-key
config=$(plugin counter count 100000)
# The start of a script inside, whose first argument is a key.
keyed='PATH=$PWD/build/host/bin:$PATH; (umask 077; echo "$1" >/tmp/key)'

claim "its host, with mbedTLS 3.6, which prefers TLS 1.3, records this machine's daemon, and only with its key"
inside trixie amd64 grep 'define MBEDTLS_VERSION_STRING *"3\.6\.' /usr/include/mbedtls/build_info.h
start_daemon --listen tcp://127.0.0.1:0 --key-file key
record="$keyed"'; echo "$3" >/tmp/config
	kestrace record "$2" --key-file /tmp/key --no-symbols -c /tmp/config -d 1ms -o /tmp/run.kes; kestrace report --json /tmp/run.kes'
exits 0 '' "$root/build_scripts/chroot.sh" trixie amd64 bash -ec "$record" - "$(cat key)" "$target" "$config"
numbered out 100000
exits 1 'the two ends have different keys' \
	"$root/build_scripts/chroot.sh" trixie amd64 bash -ec "$record" - "$(cat other-key)" "$target" "$config"

echo "$config" >config
mkfifo input
for program in 'kestraced --plugin-dir build/obj/host/test/tools/plugins' kestraced-static; do
	claim "its ${program%% *} serves this machine's host, and only with its key"
	: >inner.log
	# It runs until its input is closed.
	"$root/build_scripts/chroot.sh" trixie amd64 bash -c \
		"$keyed; $program --listen tcp://127.0.0.1:0 --key-file /tmp/key --state-dir /tmp/state & cat" - "$(cat key)" <input 2>inner.log &
	inner=$!
	exec {writer}>input
	eventually grep -q 'listening on' inner.log
	target=$(sed -n 's/.*listening on //p' inner.log)
	exits 0 '' kestrace sessions "$target" --key-file key
	exits 1 'the two ends have different keys' kestrace sessions "$target" --key-file other-key
	if [ "$program" != kestraced-static ]; then
		exits 0 '' kestrace record "$target" --key-file key --no-symbols -c config -d 1ms -o run.kes
		kestrace report --json run.kes >events
		numbered events 100000
	fi
	exec {writer}>&-
	wait $inner
done
