#!/usr/bin/env bash
# What cannot work is refused, with the cause and the cure.
# shellcheck source=test/support/guest.sh
. "$(dirname "$0")/../support/guest.sh"

claim "a client with no key or the wrong key gets nothing"
exits 2 'needs --key-file' kestrace record "$address" -o refused.kes
kestrace keygen other-key
exits 1 'different keys' kestrace record "$address" --key-file other-key -o refused.kes
relay "unix:$PWD/socket" "$address" 0 0 >/dev/null &
eventually test -S socket
exits 1 'the connection closed' kestrace record "unix:$PWD/socket" -o refused.kes
[ ! -e refused.kes ] || fail "a refused client has a capture"
same "$(guest 'grep -c "refused a client" /tmp/daemon.log; ls instances')" 2

claim "a config that the kernel cannot serve"
fails_to_start 'start ftrace: no event "sched/swich" on this kernel (did you mean sched/sched_switch?)' -e sched/swich
fails_to_start 'no event "../../tracing_on"' -e ../../tracing_on
fails_to_start 'Field not found; its fields are common_pid, irq, name' -e irq_handler_entry -f 'iqr == 1'
fails_to_start 'no process or thread 32000' --pid 32000
fails_to_start 'no CPU 7' --on-cpus 7
fails_to_start "would exhaust the device's" --buffer-size 2G

claim "a plugin block's options are read as the fields of the source's config"
option() { printf 'plugin { name: "ftrace" options { key: "%s" value: "%s" } }' "$@" >config; }
option bufer_size_kb 64
fails_to_start 'did you mean buffer_size_kb?' -c config
option buffer_size_kb 2000000
fails_to_start "2000000 KiB for each of $(guest nproc) CPUs" -c config

claim "a capture that was there survives a failed start"
echo precious >old.kes
exits 1 'no event' kestrace record "${board[@]}" -e nonsense -o old.kes
same "$(cat old.kes)" precious

claim "a boot that was not traced"
fails_to_start 'this boot was not traced; add what' --since-boot

claim "a missing tracefs"
guest 'cd /; umount -l /sys/kernel/tracing'
fails_to_start 'tracefs is not mounted; run `mount -t tracefs'

claim "a missing permission"
guest 'cp /share/key /tmp/key; chmod 644 /tmp/key'
restart_daemon "su nobody -c '/opt/bin/kestraced --listen tcp://0.0.0.0 --key-file /tmp/key'"
fails_to_start 'Permission denied; kestraced runs as user 65534, and needs permission for tracefs: run it as root'

claim "a plugin of another ABI version"
restart_daemon kestraced "$listening" --plugin-dir /opt/plugins
fails_to_start 'refused the plugin /opt/plugins/wrong_abi.so: it has plugin ABI version 99'
