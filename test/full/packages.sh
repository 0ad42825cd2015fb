#!/usr/bin/env bash
# A clone of the last commit is packed and installed, and then removed. It leaves three prefixes in $INSTALLED.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

rm -rf "${INSTALLED:?ctest sets this}"
[ -e "$root/.git" ] || fail "this needs a git checkout"
git clone -q "file://$root" 'a clone'
'a clone/build_scripts/package.sh' packages >names
'a clone/build_scripts/install.sh' source
rm -rf 'a clone'
same "$(cat names)" "$(printf '%s\n' "$PWD"/packages/*.{deb,tar.gz})"
dpkg-deb -x packages/*.deb deb
mkdir archive
tar -xf packages/*.tar.gz -C archive --strip-components=1

claim "all three hold the same files, and an agent for each architecture"
(cd source && find . | sort) >expected
for prefix in deb/usr archive; do
	(cd $prefix && find . | sort) >got
	same_files got expected
	for agent in arm64:aarch64 'armhf:ARM, EABI5' riscv64:RISC-V 'mipsel:LSB.*MIPS' "$(dpkg --print-architecture):"; do
		file -L "$prefix/lib/kestrace/agents/${agent%:*}/kestraced-static" >kind
		grep -q "${agent#*:}.*statically linked.*, stripped" kind || fail "$(cat kind)"
	done
done

claim "the .deb is root's, and depends on the libraries that its programs load"
empty "$(dpkg-deb -c packages/*.deb | awk '$2 != "root/root" || $1 ~ /^[-d](....w|.......w)/')"
dpkg-deb -f packages/*.deb Depends >depends
for library in libdw1 libcjson1 libcivetweb1 libmbedtls libprotobuf-c1 libunwind8 libzstd1; do
	has depends $library
done

mkdir -p "$INSTALLED"
mv deb/usr "$INSTALLED/deb"
mv archive source "$INSTALLED"
