#!/usr/bin/env bash
# Too many clients, too many sessions in a row, and too little disk.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=test/support/host_daemon.sh
. "$root/test/support/host_daemon.sh"

kestrace keygen key
start_daemon --listen tcp://127.0.0.1:0 --key-file key
record=(kestrace record "$target" --key-file key --no-symbols -c config)
has_at_most() { (($(pgrep -cP "$daemon") <= $1)); }

claim "300 clients that never show the key get 32 processes, and shut out no one"
plugin counter count 1000 >config
start_recording run "${record[@]:2}"
silent=()
for _ in {1..300}; do
	exec {fd}<>"/dev/tcp/127.0.0.1/${target##*:}"
	silent+=("$fd")
done
exits 0 '' "${record[@]}" -d 1ms -o other.kes
eventually has_at_most 33
stop_recording run
lacks run.err reconnecting
for fd in "${silent[@]}"; do exec {fd}>&-; done
eventually has_at_most 0

claim "nor do 70 that have the key, and then say nothing"
mkfifo nothing
for _ in {1..70}; do
	openssl s_client -connect "${target#tcp://}" -tls1_2 -psk_identity kestrace -brief -psk "$(cat key)" <>nothing &>>openssl.log &
done
all_came() { (($(grep -c 'CONNECTION ESTABLISHED' openssl.log) == 70)); }
eventually all_came
exits 0 '' "${record[@]}" -d 1ms -o other.kes
kill "$daemon"
wait "$daemon"

if is_sanitized; then rounds=20; else rounds=200; fi
claim "$rounds sessions in a row leave no descriptor, memory, process or file"
start_daemon --listen "unix:$PWD/socket"
record=(kestrace record "$target" --no-symbols -c config)
footprint() {
	eventually has_at_most 0
	echo "$(find "/proc/$daemon/fd" state -mindepth 1 | wc -l) $(is_sanitized || own_memory_kb "$daemon")"
}
{ plugin counter count 100 && plugin faulty setting "$PWD/setting"; } >config
"${record[@]}" -d 1ms -o run.kes
before=$(footprint)
for ((round = 0; round < rounds; round++)); do
	exits 0 '100 events' "${record[@]}" -d 1ms -o run.kes
done
same "$(footprint)" "$before"

claim "a disk that fills up, on either side, ends the session and leaves what fitted"
plugin counter count 1000000 >config
small_disk() { (ulimit -f 100 && exec "$@"); }
exits 3 'File too large' small_disk "${record[@]}" -o host.kes
eventually has_at_most 0
exits 3 'the capture ends here' small_disk kestraced --plugin-dir "$TOOLS/plugins" --state-dir state -c config -o own.kes
for file in host.kes own.kes; do
	exits 3 'cut short' kestrace report --json $file
	in_a_row out
	((first == 0 && last > 10000)) || fail "$file has $first to $last"
done

claim "a recording that fails to start leaves an earlier capture alone"
cp run.kes kept.kes
plugin faulty fault refuse >config
exits 1 unplugged "${record[@]}" -o kept.kes
exits 1 unplugged kestraced --plugin-dir "$TOOLS/plugins" --state-dir state -c config -o kept.kes
same_files kept.kes run.kes
