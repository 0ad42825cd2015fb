#!/usr/bin/env bash
# Stripped programs resolve as llvm-symbolizer resolves them whole, through each way of finding debug files.
# shellcheck disable=SC2016 # jq, probes and the board have their own "$"
# shellcheck source=test/support/programs.sh
. "$(dirname "$0")/../support/programs.sh"
# shellcheck source=test/support/symbolizer.sh
. "$root/test/support/symbolizer.sh"

variants=()
mkdir served
for variant in {gcc,clang}-{arm64,arm,thumb}-{4,5}; do
	IFS=- read -r compiler arch version <<<"$variant"
	mkdir "$variant"
	compile "$compiler" "$arch" "-gdwarf-$version" "$programs/lines.c" -o "$variant/whole"
	(
		cd "$variant"
		llvm-objcopy-14 --only-keep-debug whole app.debug
		llvm-objcopy-14 --strip-all whole app
		llvm-objcopy-14 --add-gnu-debuglink=app.debug app linked
		llvm-objcopy-14 --remove-section=.note.gnu.build-id linked crc_only
		instructions whole main hidden >addresses
		their_frames whole <addresses >theirs
		kestrace resolve whole --json <addresses >expected
		empty "$(differences theirs expected)"
		holds expected 'any(.frames | map([.function, .line]) == [["innermost", $a], ["middle", $b], ["hidden", $c]])' \
			--argjson a "$(marked "$programs/lines.h" innermost)" --argjson b "$(marked "$programs/lines.c" middle)" \
			--argjson c "$(marked "$programs/lines.c" hidden)"
	)
	cp "$variant/app.debug" "served/$variant.debug"
	variants+=("$variant")
done

# resolves FILE ARGUMENT...: as the whole program of $variant does.
resolves() {
	exits 0 '' kestrace resolve "$@" --json <"$variant/addresses"
	same_files out "$variant/expected"
}

# found_at PROGRAM PLACE [ARGUMENT...]: with the program at root/usr/bin/app, and its debug file at PLACE.
found_at() {
	rm -rf root dbg
	mkdir -p root/usr/bin dbg "$(dirname "$2")"
	cp "$variant/$1" root/usr/bin/app
	cp "$variant/app.debug" "$2"
	resolves root/usr/bin/app "${@:3}"
}

start_debuginfod served
for variant in "${variants[@]}"; do
	claim "$variant"
	id=$(build_id_of "$variant/app")
	found_at app "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" --sysroot root # Debian
	found_at app "dbg/.build-id/${id:0:2}/${id:2}.debug" --debug-dir dbg
	found_at app root/usr/lib/debug/usr/bin/app --sysroot root          # Ubuntu
	found_at linked root/usr/lib/debug/usr/bin/app.debug --sysroot root # Fedora
	found_at app root/usr/bin/.debug/app                                # Yocto
	found_at app dbg/usr/bin/.debug/app --sysroot root --debug-dir dbg
	found_at crc_only root/usr/bin/app.debug
	DEBUGINFOD_URLS=$server found_at app elsewhere/app.debug
done

variant=gcc-arm64-5
other=clang-arm64-5
claim "a debug folder's file is found by its build-id, whatever its name"
found_at app dbg/1.4/built_as --debug-dir dbg

claim "without its debug file a stripped program says what it lacks, and --verbose where it looked"
rm -rf root dbg
mkdir -p root/usr/bin dbg
cp "$variant/linked" root/usr/bin/app
address=$(address_of "$variant/whole" hidden)
exits 0 'tried root/usr/lib/debug/usr/bin/app.debug: not there' kestrace resolve root/usr/bin/app --sysroot root -v --json "$address"
holds out '.[0] | .symbol == null and (.reason | contains("--debug-dir") and contains($id))' --arg id "$(build_id_of "$variant/app")"

claim "a debug file of another build is refused, with both ids or both CRCs"
cp "$other/app.debug" root/usr/bin/app.debug
exits 0 "its build-id is $(build_id_of "$other/app"), but that of root/usr/bin/app is $(build_id_of "$variant/app")" \
	kestrace resolve root/usr/bin/app --json "$address"
holds out '.[0].symbol == null'
cp "$variant/crc_only" root/usr/bin/app
exits 0 'its CRC is' kestrace resolve root/usr/bin/app --json "$address"
holds out '.[0].symbol == null'

claim "source lines come from --source-dir, and from debuginfod"
mkdir -p build/src moved/src only
cp "$programs"/lines.[ch] build/src
(cd build && compile gcc arm64 src/lines.c -o ../only/whole)
llvm-objcopy-14 --strip-all only/whole bare
cp build/src/* moved/src
sed -i 's/$/\r/' moved/src/lines.h
instructions only/whole hidden >addresses
start_debuginfod only
server_pid=$!
DEBUGINFOD_URLS=$server exits 0 '' kestrace resolve bare --source -v <addresses
mv out direct
mv build gone
exits 0 'give --source-dir' kestrace resolve only/whole --source <addresses
lacks out 'mark:'
exits 0 '' kestrace resolve only/whole --source --source-dir moved <addresses
same_files out direct
grep -qE "^ +> +$(marked "$programs/lines.h" innermost) .*mark: innermost\$" out
# The server reads sources where they were built, as kestrace would. So they are fetched into the client's cache
# first, and then removed.
mv gone build
for file in lines.c lines.h; do
	DEBUGINFOD_URLS=$server debuginfod-find source "$(build_id_of bare)" "$PWD/build/src/$file" >/dev/null
done
mv build gone
DEBUGINFOD_URLS=$server exits 0 "asked debuginfod for $PWD/build/src/lines.h" kestrace resolve bare --source -v <addresses
same_files out direct

claim "a server that is down is named once"
kill $server_pid
wait $server_pid || true
DEBUGINFOD_URLS=$server DEBUGINFOD_CACHE_PATH=$PWD/empty exits 0 'does not answer' kestrace resolve bare <addresses
same "$(grep -c 'does not answer' err)" 1
