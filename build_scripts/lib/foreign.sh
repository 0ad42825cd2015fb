# shellcheck shell=bash
# Debian packages of another architecture or suite, unpacked into the cache. apt gets a state folder of its
# own, so this needs no root and leaves the machine's architectures alone.
: "${cache:?source common.sh first}"

# own_suite: this machine's release of Debian, such as bookworm.
own_suite() {
	sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# apt_state ARCH: the folder of apt's state for it, and for `foreign_suite`.
apt_state() {
	echo "$cache/apt-$1${foreign_suite:+-$foreign_suite}"
}

# suite_sources: apt's lines for `foreign_suite`, on this machine's mirrors.
suite_sources() {
	apt-get indextargets --format "deb \$(REPO_URI) $foreign_suite main" 'Label: Debian'
	case $foreign_suite in
	bookworm | trixie) apt-get indextargets --format "deb \$(REPO_URI) $foreign_suite-security main" 'Label: Debian-Security' ;;
	esac
}

# foreign_apt ARCH TOOL ARG...: runs apt-get or apt-cache as if this were an ARCH machine with nothing installed.
# Builds that share the cache take turns. With `foreign_suite` set, such as to trixie, these functions use that suite
# of this machine's Debian mirror.
foreign_apt() {
	local state sources=()
	state=$(apt_state "$1")
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	touch "$state/status"
	if [ -n "${foreign_suite-}" ] && [ "$foreign_suite" != "$(own_suite)" ]; then
		sources=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-)
		[ -s "$state/sources.list" ] || suite_sources | sort -u >"$state/sources.list"
	fi
	LC_ALL=C flock "$state" "$2" -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" \
		-o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)" \
		-o Debug::NoLocking=1 -o Acquire::Retries=3 -o Acquire::Languages=none "${sources[@]}" "${@:3}"
}

# foreign_update ARCH: refreshes the package lists, unless they are under ten minutes old. Old lists will do if that fails.
foreign_update() {
	local stamp
	stamp=$(apt_state "$1")/updated
	[ -z "$(find "$stamp" -mmin -10 2>/dev/null)" ] || return 0
	if foreign_apt "$1" apt-get -qq update >&2; then
		touch "$stamp"
	elif [ "${foreign_suite:-$(own_suite)}" != "$(own_suite)" ] && ! compgen -G "${stamp%/*}/lists/*_Packages*" >/dev/null; then
		die "this machine's Debian mirror gave no packages of $foreign_suite for $1. Add a mirror that has that suite, such as Debian's archive"
	fi
}

# foreign_depends ARCH NAME...: prints what the packages depend on directly.
foreign_depends() {
	foreign_apt "$1" apt-cache depends "${@:2}" | awk '$1 == "Depends:" && $2 !~ /^</ { print $2 }'
}

# foreign_unpack ARCH FOLDER NAME...: downloads exactly these packages and unpacks them into FOLDER.
foreign_unpack() {
	local arch=$1 folder=$2 deb
	shift 2
	mkdir -p "$folder/.debs"
	(cd "$folder/.debs" && quietly foreign_apt "$arch" apt-get download "$@") || exit 1
	for deb in "$folder"/.debs/*.deb; do
		dpkg-deb -x "$deb" "$folder" || die "cannot unpack $deb"
	done
	rm -r "$folder/.debs"
}

# foreign_closure ARCH NAME...: prints the packages and all that they depend on.
foreign_closure() {
	foreign_apt "$1" apt-get --simulate --no-install-recommends install "${@:2}" |
		awk '$1 == "Inst" { print $2 }'
}

# runnable_packages NAME...: prints a folder that has these packages of `foreign_suite`, with all that they depend on.
# Their programs run on this machine, with that suite's C library.
runnable_packages() {
	cached "$cache/programs-$foreign_suite-$(fingerprint "$@")" unpack_runnable "$@"
}

# unpack_runnable NAME... FOLDER
unpack_runnable() {
	local folder=${*: -1} here closure
	here=$(dpkg --print-architecture)
	foreign_update "$here"
	mapfile -t closure < <(foreign_closure "$here" "${@:1:$#-1}")
	foreign_unpack "$here" "$folder" "${closure[@]}"
	rm -rf "${folder:?}/usr/share"
	# A cross compiler's libc.so is a linker script that names other files by their whole paths.
	find "$folder/usr" -maxdepth 3 -path '*-linux-gnu*/lib/*' -name 'lib[cm].so' -type f \
		-exec sed -i 's|/usr/[^ /]*/lib/||g' {} +
	use_own_libraries "$folder" "$folder"/usr/{bin,sbin,lib/gcc*,libexec}
}

# use_own_libraries FOLDER PATH...: puts a script in the place of each program under the PATHs, which starts it with the
# loader and the libraries in FOLDER. FOLDER may be moved afterwards.
use_own_libraries() {
	local triple loader program up
	triple=$(gcc -print-multiarch)
	loader=$(cd "$1" && find . -path "*/$triple/ld-linux*" -print -quit)
	while read -r program; do
		grep -q 'program interpreter' <(LC_ALL=C readelf -l "$program" 2>/dev/null) || continue
		up=$(realpath --relative-to "${program%/*}" "$1")
		mv "$program" "$program.elf"
		cat >"$program" <<END
#!/bin/bash
self=\$(realpath "\$0")
top=\${self%/*}/$up
exec "\$top/$loader" --library-path "\$top/lib/$triple:\$top/usr/lib/$triple" "\$self.elf" "\$@"
END
		chmod +x "$program"
	done < <(find "${@:2}" -type f -perm -u+x ! -name '*.so*' 2>/dev/null | sort)
}

# upstream_sources NAME...: unpacks each source package's upstream release, without Debian's changes, into ./NAME.
upstream_sources() {
	local name options=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-)
	# shellcheck disable=SC2016 # apt fills these in
	apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Label: Debian' | sort -u >sources.list
	quietly foreign_apt source apt-get "${options[@]}" update
	for name in "$@"; do
		quietly foreign_apt source apt-get "${options[@]}" source --download-only --only-source "$name"
		mkdir "$name"
		tar -xf "$name"_*.orig.tar.?z -C "$name" --strip-components=1
	done
}
