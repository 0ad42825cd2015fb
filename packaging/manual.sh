#!/bin/sh
# Usage: manual.sh PROGRAM SECTION FOLDER
#
# Writes the man page of PROGRAM, and one for each of its commands, from their --help.
set -eu
program=$1 section=$2 folder=$3
name=${program##*/}
version=$("$program" --version)
overview=$("$program" --help)
commands=$(echo "$overview" | sed -n '/^Commands:/,/^$/s/^  //p')

# page NAME BRIEF HELP OTHER_PAGES
page() {
	printf '%s\n' "$3" | awk -v name="$1" -v brief="$2" -v others="$4" -v section="$section" -v version="$version" \
		-f "$(dirname "$0")/manual.awk" >"$folder/$1.$section"
}

rm -rf "$folder"
mkdir -p "$folder"
others=
while read -r command brief; do
	[ -n "$command" ] || continue
	help=$("$program" "$command" --help)
	page "$name-$command" "$brief" "$help" "$name($section)"
	others="$others $name-$command($section)"
done <<END
$commands
END
if [ "$name" = kestrace ]; then others="$others kestraced(8)"; else others="kestrace(1)"; fi
page "$name" "" "$overview" "$others"
