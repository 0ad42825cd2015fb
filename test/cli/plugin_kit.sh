#!/usr/bin/env bash
# The example plugin builds outside the tree, from the public header alone, and every view shows its tracks.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

[ "$(wc -l <"$root/plugins/example/example.c")" -lt 100 ]
mkdir plugins
cp "$root/plugins/example/example.c" .
cc -Wall -Wextra -Werror -shared -fPIC -I "$PREFIX/include" example.c -o plugins/example.so
TOOLS=$PWD start_daemon --listen "unix:$PWD/socket"

echo 41.5 >number
plugin example file "$PWD/number" >config
start_recording run "$target" --no-symbols -c config --print
eventually grep -q 'value = 41.5' run.out
echo -7 >next
mv next number
eventually grep -q 'changes: fell' run.out
stop_recording run

claim "report shows its counter, slices and instant"
holds run.json 'map(select(.event == "counter") | .fields.value) | first == 41.5 and last == -7 and (unique | length == 2)'
holds run.json 'map(select(.event == "instant") | [.system, .fields.track, .fields.name]) == [["example", "changes", "fell"]]'
holds run.json 'map(select(.event == "slice")) | length >= 2 and all(.fields.name == "read the file" and .fields.duration_ns > 0)'

claim "its own words tell why it cannot start"
plugin example file "$PWD/absent" >config
exits 1 'absent: No such file' kestrace record "$target" --no-symbols -c config -o refused.kes
