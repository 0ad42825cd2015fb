#!/usr/bin/env bash
# The init script runs the static agent under busybox.
# shellcheck disable=SC2016 # the board has its own "$"
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

cmake --install "$root/build/obj/$board_build" --component device --strip --prefix "$PWD/device" >/dev/null
if [[ $board_arch = arm* ]]; then
	claim "on ARM, the stripped agent takes at most 2 MB"
	between 1 2000000 "$(stat -c %s device/bin/kestraced-static)"
fi

cp device/bin/kestraced-static device/share/kestrace/S90kestraced "$share"
guest 'reset_board; mkdir -p /etc/default /etc/init.d; cp /share/kestraced-static /tmp; cp /share/S90kestraced /etc/init.d'
service=/etc/init.d/S90kestraced
set_options() {
	guest "printf '%s\n' KESTRACED=/tmp/kestraced-static 'KESTRACED_OPTIONS=\"$1\"' >/etc/default/kestraced"
}

claim "a daemon that cannot start says why"
set_options '--listen tcp://0.0.0.0'
exits 1 'TCP needs --key-file' guest "$service start"
exits 3 '' guest "$service status"

claim "it starts once, and a stop completes the running session"
set_options '--listen tcp://0.0.0.0 --key-file /share/key'
guest "$service start; first=\$(cat /run/kestraced.pid); $service start; [ \$first = \$(cat /run/kestraced.pid) ]; $service restart; $service status"
start_recording run "${board[@]}" --no-symbols
guest "$service stop; none_named kestraced; ls /sys/kernel/tracing/instances; rm /tmp/kestraced-static /etc/default/kestraced" >left
await_recording run
holds run.json 'any(.event == "sched_switch")'
empty "$(cat left)"
exits 3 '' guest "$service status"
