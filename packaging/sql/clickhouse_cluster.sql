-- The database `fleet`: the same names as in clickhouse.sql, over all shards of the cluster `kestrace`, which the
-- servers' <remote_servers> must define. Run it after clickhouse.sql, on each server that clients connect to.
CREATE DATABASE IF NOT EXISTS fleet;

-- A capture always goes to the same shard, which can therefore drop its repeats by itself.
CREATE TABLE IF NOT EXISTS fleet.lines AS kestrace.lines
ENGINE = Distributed(kestrace, kestrace, lines, cityHash64(visitParamExtractString(line, 'capture')));

CREATE TABLE IF NOT EXISTS fleet.captures AS kestrace.captures ENGINE = Distributed(kestrace, kestrace, captures);
CREATE TABLE IF NOT EXISTS fleet.table_rows AS kestrace.table_rows ENGINE = Distributed(kestrace, kestrace, table_rows);
CREATE TABLE IF NOT EXISTS fleet.measures AS kestrace.measures ENGINE = Distributed(kestrace, kestrace, measures);
CREATE TABLE IF NOT EXISTS fleet.stacks AS kestrace.stacks ENGINE = Distributed(kestrace, kestrace, stacks);
