#!/usr/bin/env bash
# kestraced-static records into a file, with no host and no libraries.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

claim "until its duration ends"
printf 'duration_ms: 200\r\nkallsyms {}\r\nftrace { events: "sched_switch" }\r\n' >"$share/config.txt"
guest 'mkdir -p /tmp/bare/proc /tmp/bare/tracing /tmp/bare/run; cd /tmp/bare
	cp /opt/bin/kestraced-static /share/config.txt .
	mount -t proc proc proc; mount -t tracefs tracefs tracing
	chroot . /kestraced-static --config config.txt --output out.kes; cp out.kes /share/timed.kes
	umount proc tracing'
kestrace info --json "$share/timed.kes" >info.json
holds info.json '.[0] | .complete and .events > 0 and .symbols > 30000 and .end_reason == "the duration was reached"'

claim "from a binary config, until SIGTERM"
kestrace record --print-config "${seeks[@]}" |
	protoc -I "$root/proto" --encode kestrace.SessionConfig config.proto >"$share/config.bin"
guest "kestraced-static -c /share/config.bin -o /share/signalled.kes 2>/tmp/log & daemon=\$!
	until_true grep -q recording /tmp/log
	release \$(held seek 100); kill \$daemon; wait \$daemon"
kestrace report --json "$share/signalled.kes" >events
holds events "$seek_numbers == [range(100)]"

claim "protoc reads each frame that a real session wrote, from proto/ alone"
"$root/test/support/decode_frames.sh" "$share/timed.kes" >decoded
for packet in session_begin symbol_batch ftrace_buffer ftrace_format ftrace_packed_pages task_names ftrace_totals session_end; do
	has decoded "  $packet {"
done
has decoded 'vfs_read'
if grep -E '^ *[0-9]+[: ]' decoded; then fail "a field is not in the schema"; fi
