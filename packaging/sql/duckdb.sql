-- Loads the rows of `kestrace export --format rows` from standard input, and makes the tables if they are missing:
--   kestrace export runs --format rows | duckdb fleet.duckdb '.read duckdb.sql'
-- A capture that is there already is replaced. If anything fails, the database stays as it was.
.bail on
.mode list
.headers off

CREATE TEMP TABLE lines AS
SELECT * FROM read_json('/dev/stdin', format = 'newline_delimited', columns = {
    capture: 'TEXT', export: 'TEXT', "table": 'TEXT', "row": 'BIGINT', name: 'TEXT', key: 'TEXT', stack: 'TEXT',
    labels: 'JSON', measures: 'MAP(TEXT, DOUBLE)', cells: 'JSON'
});

BEGIN;

CREATE TABLE IF NOT EXISTS captures (
    capture TEXT NOT NULL,
    release TEXT,
    board TEXT,
    duration_ns BIGINT,
    sampled_ns BIGINT,
    labels JSON NOT NULL,
    cells JSON NOT NULL
);

CREATE TABLE IF NOT EXISTS stored_rows (
    capture TEXT NOT NULL,
    table_name TEXT NOT NULL,
    row_index BIGINT NOT NULL,
    name TEXT NOT NULL,
    row_key TEXT,
    stack TEXT,
    measures MAP(TEXT, DOUBLE) NOT NULL,
    cells JSON NOT NULL
);

CREATE VIEW IF NOT EXISTS table_rows AS
SELECT capture, release, board, labels, table_name, row_index, name, row_key, stack, r.cells
FROM stored_rows AS r JOIN captures USING (capture)
WHERE table_name NOT IN ('capture', 'stacks');

CREATE VIEW IF NOT EXISTS measures AS
SELECT capture, release, board, labels, duration_ns, table_name, row_index, name, row_key, stack,
    unnest(map_keys(r.measures)) AS measure, unnest(map_values(r.measures)) AS value
FROM stored_rows AS r JOIN captures USING (capture)
WHERE table_name != 'stacks';

CREATE VIEW IF NOT EXISTS stacks AS
SELECT capture, release, board, labels, stack, map_keys(r.measures)[1] AS weight,
    map_values(r.measures)[1]::BIGINT AS value
FROM stored_rows AS r JOIN captures USING (capture)
WHERE table_name = 'stacks';

SELECT error('each line must be a row of kestrace export --format rows') FROM lines WHERE export IS NULL;

-- The last line of each capture. Rows that lack one are from an export that was cut short.
CREATE TEMP TABLE ends AS
SELECT DISTINCT ON (capture) * FROM lines WHERE "table" = 'capture' ORDER BY rowid DESC;

DELETE FROM captures WHERE capture IN (SELECT capture FROM ends);
INSERT INTO captures
SELECT capture, labels ->> 'release', coalesce(labels ->> 'board', cells ->> 'hostname'),
    measures['duration_ns'], measures['sampled_ns'], labels, cells
FROM ends;

DELETE FROM stored_rows WHERE capture IN (SELECT capture FROM ends);
INSERT INTO stored_rows
SELECT capture, "table", "row", name, key, stack, measures, cells
FROM lines SEMI JOIN ends USING (capture, export)
WHERE lines.rowid IN (SELECT max(rowid) FROM lines GROUP BY capture, export, "table", "row")
ORDER BY "table";

COMMIT;

SELECT 'loaded ' || (SELECT count(*) FROM ends) || ' captures; there are now ' || (SELECT count(*) FROM captures);
