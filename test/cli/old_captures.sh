#!/usr/bin/env bash
# A capture of every format version opens whole, and reads as its kernel printed it.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

for capture in "$root"/test/data/v*.kes; do
	claim "${capture##*/}"
	xz -dc "${capture%.kes}.trace.txt.xz" | events_of_text >kernel
	kestrace report "$capture" | events_of_text >ours
	same_files ours kernel
	kestrace info --json "$capture" >info.json
	holds info.json ".[0] | .complete and .warnings == [] and .events == $(wc -l <kernel)"
	[[ $capture != */v1-* ]] || holds info.json '.[0].symbols > 30000'
	"$root/test/support/decode_frames.sh" "$capture" >decoded
	has decoded 'session_end {'

	head -c -200 "$capture" >cut.kes
	exits 3 'cut short' kestrace report cut.kes
	events_of_text <out >ours
	same_files ours kernel
done
