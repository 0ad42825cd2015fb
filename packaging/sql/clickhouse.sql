-- The database `kestrace`, for the rows of `kestrace export --format rows`. Run it on every server:
--   clickhouse-client --multiquery <clickhouse.sql
-- ClickHouse 18.16 cannot read a JSON object into a column. So each line is loaded whole, as the one field of a CSV
-- whose separator never occurs, and is taken apart here:
--   clickhouse-client --database kestrace --format_csv_delimiter=$'\1' --query 'INSERT INTO lines FORMAT CSV' <rows.jsonl
CREATE DATABASE IF NOT EXISTS kestrace;

CREATE TABLE IF NOT EXISTS kestrace.lines (line String) ENGINE = Null;

-- Of rows with the same sorting key, the one loaded last is kept. So each capture has one row of the table `capture`,
-- whose `export` says which of its other rows count.
CREATE TABLE IF NOT EXISTS kestrace.stored_rows (
    capture String,
    export String,
    table_name String,
    row_index UInt64,
    name String,
    row_key Nullable(String),
    stack Nullable(String),
    labels String,
    measure_names Array(String),
    measure_values Array(Float64),
    cells String
) ENGINE = ReplacingMergeTree
ORDER BY (table_name, capture, if(table_name = 'capture', '', export), row_index);

CREATE MATERIALIZED VIEW IF NOT EXISTS kestrace.split_lines TO kestrace.stored_rows AS
WITH
    position(line, ',"labels":{') AS labels_at,
    position(line, ',"measures":{') AS measures_at,
    position(line, ',"cells":{') AS cells_at,
    substring(line, 1, labels_at) AS head,
    substring(line, measures_at + 12, cells_at - measures_at - 12) AS measures_text
SELECT
    visitParamExtractString(head, 'capture') AS capture,
    visitParamExtractString(head, 'export') AS export,
    visitParamExtractString(head, 'table') AS table_name,
    visitParamExtractUInt(head, 'row') AS row_index,
    visitParamExtractString(head, 'name') AS name,
    nullIf(visitParamExtractString(head, 'key'), '') AS row_key,
    nullIf(visitParamExtractString(head, 'stack'), '') AS stack,
    if(table_name = 'capture', substring(line, labels_at + 10, measures_at - labels_at - 10), '') AS labels,
    extractAll(measures_text, '"([^"]+)":') AS measure_names,
    arrayMap(text -> toFloat64(text), extractAll(measures_text, '":([^,}]+)')) AS measure_values,
    substring(line, cells_at + 9, length(line) - cells_at - 9) AS cells
FROM kestrace.lines
-- It refuses a line that was cut short, or that another program has rewritten.
WHERE line != '' AND NOT throwIf(line != '' AND NOT (
    line LIKE '{"capture":"%}}' AND labels_at > 0 AND measures_at > labels_at AND cells_at > measures_at AND
    line NOT LIKE '%_{"capture":"________________","export":"%'));

CREATE VIEW IF NOT EXISTS kestrace.captures AS
WITH indexOf(measure_names, 'duration_ns') AS duration_at, indexOf(measure_names, 'sampled_ns') AS sampled_at
SELECT
    capture,
    export,
    nullIf(visitParamExtractString(labels, 'release'), '') AS release,
    nullIf(if(visitParamHas(labels, 'board'), visitParamExtractString(labels, 'board'), name), '') AS board,
    if(duration_at > 0, toUInt64(measure_values[duration_at]), NULL) AS duration_ns,
    if(sampled_at > 0, toUInt64(measure_values[sampled_at]), NULL) AS sampled_ns,
    labels,
    cells
FROM kestrace.stored_rows FINAL
WHERE table_name = 'capture';

CREATE VIEW IF NOT EXISTS kestrace.table_rows AS
SELECT capture, release, board, labels, table_name, row_index, name, row_key, stack, cells
FROM (
    SELECT capture, export, table_name, row_index, name, row_key, stack, cells
    FROM kestrace.stored_rows FINAL
    WHERE table_name NOT IN ('capture', 'stacks')
) AS r ALL INNER JOIN (SELECT capture, export, release, board, labels FROM kestrace.captures) AS c USING (capture, export);

CREATE VIEW IF NOT EXISTS kestrace.measures AS
SELECT capture, release, board, labels, duration_ns, table_name, row_index, name, row_key, stack, measure, value
FROM (
    SELECT capture, export, table_name, row_index, name, row_key, stack, measure, value
    FROM kestrace.stored_rows FINAL
    ARRAY JOIN measure_names AS measure, measure_values AS value
    WHERE table_name != 'stacks'
) AS r ALL INNER JOIN (SELECT capture, export, release, board, labels, duration_ns FROM kestrace.captures) AS c
USING (capture, export);

CREATE VIEW IF NOT EXISTS kestrace.stacks AS
SELECT capture, release, board, labels, stack, weight, value
FROM (
    SELECT capture, export, stack, measure_names[1] AS weight, toUInt64(measure_values[1]) AS value
    FROM kestrace.stored_rows FINAL
    WHERE table_name = 'stacks'
) AS r ALL INNER JOIN (SELECT capture, export, release, board, labels FROM kestrace.captures) AS c USING (capture, export);
