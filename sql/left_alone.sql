-- on_violation = error must not break what the user did not write.
\set ECHO none
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/setup.sql

CREATE TABLE parents (id int PRIMARY KEY) WITH (autovacuum_enabled = off);
INSERT INTO parents SELECT generate_series(1, 5000);
ANALYZE parents;
CREATE MATERIALIZED VIEW snapshot AS :tie;
CREATE UNIQUE INDEX ON snapshot (id);
CREATE FUNCTION looks_up(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
AS $$ BEGIN RETURN (SELECT id FROM margin_test.twins WHERE a = 7 AND b = 7); END $$;
CALL forget();

-- Now any statement that has a rival is refused.
SET pg_margin.error_bound = 1;
SET pg_margin.io_error_bound = 1;
SET pg_margin.on_violation = error;
\set VERBOSITY sqlstate
SELECT * FROM parents WHERE id = 7;

-- Statements on the catalogs.
SELECT relname FROM pg_class JOIN pg_index ON indexrelid = oid WHERE indrelid = 'parents'::regclass;
SELECT column_name FROM information_schema.columns
WHERE table_schema = 'margin_test' AND table_name = 'parents';
\d parents

-- A foreign key's validation is left alone. Its checks and cascades are reported, and raise nothing.
ALTER TABLE twins ADD FOREIGN KEY (a) REFERENCES parents ON DELETE CASCADE;
INSERT INTO twins VALUES (5001, 1, 1, '');
INSERT INTO twins VALUES (5002, -1, 1, '');
CREATE TABLE roots (id int UNIQUE);
INSERT INTO roots VALUES (1);
CREATE TABLE leaves (root int REFERENCES roots (id) ON DELETE CASCADE);
CREATE INDEX ON leaves (root);
INSERT INTO leaves VALUES (1);
DELETE FROM roots;
COPY leaves TO STDOUT;

-- Maintenance commands. A refresh is checked, but its refusal is only logged.
REFRESH MATERIALIZED VIEW snapshot;
REFRESH MATERIALIZED VIEW CONCURRENTLY snapshot;
CREATE INDEX ON unindexed (looks_up(id));
ANALYZE unindexed;
REINDEX TABLE unindexed;
VACUUM FULL unindexed;
ALTER TABLE unindexed ADD CHECK (looks_up(id) = 7);
CREATE TABLE empty_copy AS :tie WITH NO DATA;

-- Our own views and functions.
SELECT CASE WHEN query ~ '\n *FROM \S*twins' THEN 'the refresh, as this version words it' ELSE query END AS query
FROM pg_margin_violations v WHERE dbid = :dbid ORDER BY v.query COLLATE "C";
SELECT count(*) > 0 AS buckets FROM pg_margin_buckets;
SELECT count(*) AS verdicts FROM pg_margin_verdicts JOIN pg_roles ON oid = userid WHERE dbid = :dbid;
SELECT active FROM pg_margin_status;
SELECT plans > 1 AS audited FROM pg_margin_audit(:'tie');

-- Without the extension in the database the library does nothing.
BEGIN;
SET LOCAL client_min_messages = error;
DROP EXTENSION pg_margin CASCADE;
SELECT * FROM parents WHERE id = 7;
ROLLBACK;
SELECT * FROM parents WHERE id = 7;

\set ECHO none
\i :srcdir/sql/include/teardown.sql
