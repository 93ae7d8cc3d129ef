-- Statements are checked wherever they are planned. Those that write are never tried.
\set ECHO none
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/setup.sql

CREATE VIEW found AS SELECT query, parameters, outcome, reason FROM violations ORDER BY first_seen;

PREPARE lookup (int) AS SELECT id FROM twins WHERE a = $1 AND b = $1;
EXECUTE lookup(7);
SELECT substring(query FROM 'SELECT.*') AS query, parameters, outcome FROM found;

CALL forget();
CREATE FUNCTION in_plpgsql(wanted int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    result int;
BEGIN
    SELECT id INTO result FROM twins WHERE a = wanted AND b = wanted;
    RETURN result;
END $$;
SELECT in_plpgsql(7);
SELECT regexp_replace(query, ' +', ' ', 'g') AS query, parameters, outcome FROM found;

CALL forget();
CREATE FUNCTION in_sql() RETURNS int LANGUAGE sql AS 'SELECT id FROM twins WHERE a = 7 AND b = 7';
CREATE FUNCTION in_atomic() RETURNS text RETURN (SELECT note FROM twins WHERE a = 7 AND b = 7);
SELECT in_sql(), length(in_atomic());
SELECT outcome, difference FROM violations;

CALL forget();
COPY (:tie) TO STDOUT;
SELECT outcome, difference FROM violations;

CALL forget();
CREATE TABLE copied AS :tie;
SELECT outcome, difference FROM violations;

-- The query id may be turned off.
CALL forget();
SET compute_query_id = off;
:tie;
SELECT note IS NULL AS other FROM twins WHERE a = 7 AND b = 7;
SELECT count(DISTINCT queryid) AS classes, bool_or(queryid = 0) AS without_id FROM violations;
RESET compute_query_id;

-- A class is also the tables read: the same text on another table is another class.
CALL forget();
:tie;
CREATE TEMPORARY TABLE twins (LIKE margin_test.twins INCLUDING INDEXES);
INSERT INTO twins TABLE margin_test.twins;
ANALYZE twins;
:tie;
SELECT difference FROM violations WHERE query = :'tie' ORDER BY first_seen;
DROP TABLE pg_temp.twins;

CALL forget();
SET pg_margin.mode = resolve;
SELECT trials AS trials_before FROM pg_margin_status \gset
BEGIN;
UPDATE twins SET note = note || '!' WHERE a = 7 AND b = 7;
INSERT INTO copied SELECT id FROM twins WHERE a = 7 AND b = 7;
MERGE INTO copied USING (SELECT id FROM twins WHERE a = 7 AND b = 7) AS found ON false
WHEN NOT MATCHED THEN INSERT VALUES (found.id);
SELECT count(*) AS copies FROM copied;
DELETE FROM twins WHERE a = 7 AND b = 7 RETURNING right(note, 3) AS updated_once;
ROLLBACK;
SELECT split_part(query, ' ', 1) AS command, outcome, reason FROM found WHERE query NOT LIKE 'SELECT%';
SELECT trials > :trials_before AS tried FROM pg_margin_status;

-- WHERE CURRENT OF is left alone.
CALL forget();
BEGIN;
DECLARE place CURSOR FOR SELECT id FROM unindexed;
FETCH place;
UPDATE unindexed SET id = -id WHERE CURRENT OF place RETURNING id;
ROLLBACK;
SELECT skipped ? 'where_current_of' AS skipped FROM pg_margin_status;

\set ECHO none
\i :srcdir/sql/include/teardown.sql
