-- Text that pg_margin_explain and its kin cannot take, and statements that they will not try.
\set ECHO none
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/setup.sql

SELECT * FROM pg_margin_explain(NULL);
SELECT * FROM pg_margin_explain('SELECT 1', NULL);
SELECT * FROM pg_margin_explain('');
SELECT * FROM pg_margin_explain(' ; -- nothing');
SELECT * FROM pg_margin_explain('SELEC 1');
SELECT * FROM pg_margin_explain('SELECT * FROM missing');
SELECT count(*) > 1 AS parameters_are_no_fault FROM pg_margin_explain('SELECT * FROM twins WHERE a = $1');
SELECT * FROM pg_margin_explain('SELECT 1; SELECT 2');
SELECT * FROM pg_margin_explain('DROP TABLE twins');
SELECT * FROM pg_margin_explain('EXPLAIN SELECT 1');
SELECT * FROM pg_margin_explain('SELECT * INTO copied FROM twins');
CREATE RULE twice AS ON DELETE TO unindexed DO ALSO DELETE FROM twins;
SELECT * FROM pg_margin_explain('DELETE FROM unindexed');

\set VERBOSITY terse
SELECT * FROM pg_margin_audit(NULL);
SELECT * FROM pg_margin_audit('');
SELECT * FROM pg_margin_audit('VACUUM');
SELECT * FROM pg_margin_audit('DELETE FROM twins WHERE random() < 0');
SELECT * FROM pg_margin_measure('SELECT 1; SELECT 2');
SELECT * FROM pg_margin_measure('DELETE FROM twins WHERE random() < 0');
SELECT * FROM pg_margin_measure(:'tie', NULL);
SELECT * FROM pg_margin_measure(:'tie', 0.5);
SELECT * FROM pg_margin_measure(:'tie', -1);
SELECT * FROM pg_margin_measure(:'tie', 'NaN');
\set VERBOSITY default

-- run_trials says why a statement is not safe to try. Writes and locks are left out of a trial.
SELECT * FROM pg_margin_explain('DELETE FROM twins WHERE random() < 0', run_trials => true);
CREATE FUNCTION refusal(query text, OUT detail text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM pg_margin_explain(query, run_trials => true);
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
END $$;
CREATE VIEW lottery AS SELECT * FROM twins WHERE random() < 0.5;
CREATE VIEW locking AS SELECT * FROM twins FOR SHARE;
SELECT query, refusal(query)
FROM unnest(ARRAY['INSERT INTO twins SELECT -id FROM twins',
                  'WITH gone AS (DELETE FROM twins) SELECT 1',
                  'SELECT * FROM twins FOR UPDATE',
                  'SELECT * FROM locking',
                  'SELECT (SELECT id FROM locking LIMIT 1)',
                  'SELECT random() FROM twins',
                  'SELECT * FROM twins WHERE id = $1',
                  'SELECT * FROM lottery',
                  'SELECT * FROM twins TABLESAMPLE SYSTEM (1)']) AS query \g (format=unaligned)
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT refusal(:'tie');
COMMIT;
SET pg_margin.trial_budget = 0;
SELECT refusal(:'tie');
SELECT count(*) AS untouched FROM twins;

-- They need the permissions that the statement needs.
CREATE ROLE regress_margin_stranger;
GRANT USAGE ON SCHEMA margin_test TO regress_margin_stranger;
SET ROLE regress_margin_stranger;
SELECT * FROM pg_margin_explain(:'tie');
SELECT * FROM pg_margin_audit(:'tie');
RESET ROLE;
DROP OWNED BY regress_margin_stranger;
DROP ROLE regress_margin_stranger;

\set ECHO none
\i :srcdir/sql/include/teardown.sql
