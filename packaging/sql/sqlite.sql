-- Loads the rows of `kestrace export --format rows` from standard input, and makes the tables if they are missing:
--   kestrace export runs --format rows | sqlite3 fleet.db '.read sqlite.sql'
-- A capture that is there already is replaced. If anything fails, the database stays as it was.
.bail on
.timeout 60000

CREATE TEMP TABLE lines (line TEXT);
-- No line has a tab, so each is one field.
.mode ascii
.separator "\t" "\n"
.import /dev/stdin lines
.mode list

BEGIN IMMEDIATE;

CREATE TABLE IF NOT EXISTS captures (
    capture TEXT PRIMARY KEY,
    "release" TEXT,
    board TEXT,
    duration_ns INTEGER,
    sampled_ns INTEGER,
    labels TEXT NOT NULL,
    cells TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS stored_rows (
    capture TEXT NOT NULL,
    table_name TEXT NOT NULL,
    row_index INTEGER NOT NULL,
    name TEXT NOT NULL,
    row_key TEXT,
    stack TEXT,
    measures TEXT NOT NULL,
    cells TEXT NOT NULL,
    PRIMARY KEY (capture, table_name, row_index)
);
CREATE INDEX IF NOT EXISTS rows_by_table ON stored_rows (table_name);

CREATE VIEW IF NOT EXISTS table_rows AS
SELECT capture, "release", board, labels, table_name, row_index, name, row_key, stack, r.cells
FROM stored_rows AS r JOIN captures USING (capture)
WHERE table_name NOT IN ('capture', 'stacks');

CREATE VIEW IF NOT EXISTS measures AS
SELECT capture, "release", board, labels, duration_ns, table_name, row_index, name, row_key, stack,
    m.key AS measure, m.value
FROM stored_rows AS r JOIN captures USING (capture), json_each(r.measures) AS m
WHERE table_name != 'stacks';

CREATE VIEW IF NOT EXISTS stacks AS
SELECT capture, "release", board, labels, stack, m.key AS weight, m.value
FROM stored_rows AS r JOIN captures USING (capture), json_each(r.measures) AS m
WHERE table_name = 'stacks';

DELETE FROM lines WHERE trim(line, ' ' || char(13)) = '';

-- The last line of each capture. Rows that lack one are from an export that was cut short.
CREATE TEMP TABLE ends (
    capture TEXT PRIMARY KEY, export TEXT, line TEXT,
    CONSTRAINT "each line must be a row of kestrace export --format rows" CHECK (export IS NOT NULL)
);
INSERT OR REPLACE INTO ends
SELECT json_extract(line, '$.capture'), json_extract(line, '$.export'), line
FROM lines WHERE coalesce(json_extract(line, '$.table'), 'capture') = 'capture' ORDER BY rowid;

INSERT OR REPLACE INTO captures
SELECT capture, json_extract(line, '$.labels.release'),
    coalesce(json_extract(line, '$.labels.board'), json_extract(line, '$.cells.hostname')),
    json_extract(line, '$.measures.duration_ns'), json_extract(line, '$.measures.sampled_ns'),
    json_extract(line, '$.labels'), json_extract(line, '$.cells')
FROM ends;

DELETE FROM stored_rows WHERE capture IN (SELECT capture FROM ends);
INSERT OR REPLACE INTO stored_rows
SELECT capture, json_extract(l.line, '$.table'), json_extract(l.line, '$.row'), json_extract(l.line, '$.name'),
    json_extract(l.line, '$.key'), json_extract(l.line, '$.stack'), json_extract(l.line, '$.measures'),
    json_extract(l.line, '$.cells')
FROM lines AS l CROSS JOIN ends
ON capture = json_extract(l.line, '$.capture') AND export = json_extract(l.line, '$.export');

COMMIT;

SELECT 'loaded ' || (SELECT count(*) FROM ends) || ' captures; there are now ' || (SELECT count(*) FROM captures);
