#!/usr/bin/env bash
# Two shards of Debian's ClickHouse, on loopback, take the rows of 1,000 captures, and answer as they do.
# shellcheck source=test/support/fleet.sh
. "$(dirname "$0")/../support/fleet.sh"
[[ $(uname -m) = @(x86_64|aarch64) ]] || skip "Debian has no ClickHouse for $(uname -m)"
programs=$("$root/build_scripts/database_files.sh" clickhouse)
PATH=$programs/bin:$programs/sbin:$PATH
export HOME=$PWD

# Each server must know the other's port before it starts. These lie below those that the kernel hands out.
ports=()
for ((port = 20000 + $$ % 10000; ${#ports[@]} < 2; port++)); do
	grep -q ":$(printf %04X $port) " /proc/net/tcp* || ports+=("$port")
done

# on_shard NUMBER ARGUMENT...
on_shard() {
	command clickhouse-client --host 127.0.0.1 --port "${ports[$1]}" "${@:2}"
}

# The manual's examples use this too.
clickhouse-client() {
	on_shard 0 "$@"
}

is_up() {
	kill -0 "${servers[$1]}" 2>/dev/null || fail "shard $1 has ended: $(tail "shard$1/log")"
	grep -qs 'Ready for connections' "shard$1/log"
}

start_shard() {
	mkdir "shard$1"
	cat >"shard$1/config.xml" <<END
<yandex>
  <logger><level>information</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>${ports[$1]}</tcp_port>
  <path>$PWD/shard$1/</path>
  <mark_cache_size>5368709120</mark_cache_size>
  <timezone>UTC</timezone>
  <remote_servers><kestrace>
    $(printf '<shard><replica><host>127.0.0.1</host><port>%s</port></replica></shard>' "${ports[@]}")
  </kestrace></remote_servers>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>
  </default></users>
</yandex>
END
	clickhouse-server --config-file="$PWD/shard$1/config.xml" >"shard$1/log" 2>&1 &
	servers[$1]=$!
	eventually is_up "$1"
	on_shard "$1" --multiquery <"$sql/clickhouse.sql"
}

load() {
	clickhouse-client --database fleet --format_csv_delimiter=$'\1' --insert_distributed_sync=1 --query 'INSERT INTO lines FORMAT CSV'
}
ask() { clickhouse-client --database fleet --format TSVRaw ${1+--query "$1"}; }
integer_cell() { echo "visitParamExtractUInt(cells, '$1')"; }
text_label() { echo "visitParamExtractString(labels, '$1')"; }
first_address() { echo "visitParamExtractString(cells, 'address')"; }

servers=()
start_shard 0
start_shard 1
clickhouse-client --multiquery <"$sql/clickhouse_cluster.sql"
make_runs 10
check_fleet

claim "each shard has about half of the captures"
for shard in 0 1; do
	count=$(on_shard $shard --query 'SELECT count(*) FROM kestrace.captures')
	((count > 400 && count < 600)) || fail "shard $shard has $count"
done
check_unlabelled
check_reloading
check_awkward_values

# The manual starts with one server.
for shard in 0 1; do on_shard $shard --query 'DROP DATABASE kestrace'; done
on_shard 1 --multiquery <"$sql/clickhouse.sql"
clickhouse-client --query 'DROP DATABASE fleet'
run_examples_for clickhouse

kill "${servers[@]}"
wait "${servers[@]}"
