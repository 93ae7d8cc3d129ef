-- What on_violation tells the client about a refusal.
\set ECHO none
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/setup.sql

CREATE FUNCTION raised(query text, OUT code text, OUT message text, OUT detail text, OUT hint text)
LANGUAGE plpgsql SET pg_margin.on_violation = error AS $$
BEGIN
    EXECUTE query;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS code = RETURNED_SQLSTATE, message = MESSAGE_TEXT,
                            detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    detail := masked(detail);
END $$;
\pset format unaligned
\pset tuples_only on

SELECT unnest(ARRAY[code, message, detail, hint]) FROM raised(:'tie');

-- The record outlives the error.
SELECT query, outcome, calls FROM violations;

-- ignore records and says nothing; log says nothing to the client.
CALL forget();
:tie;
SET pg_margin.on_violation = log;
:tie;
SELECT outcome FROM violations;

-- A warning or an error comes at each planning, also once the outcome is cached.
\set VERBOSITY sqlstate
CALL forget();
SET pg_margin.on_violation = warning;
:tie;
:tie;
SET pg_margin.on_violation = error;
:tie;
:tie;
SELECT calls FROM violations;

-- So it does for constants that get no check of their own.
SELECT code, count(*)
FROM generate_series(1, 100) AS g, raised(format('SELECT id FROM twins WHERE a = %s AND b = %1$s', g))
GROUP BY code;

-- A statement that raises changes nothing.
UPDATE twins SET note = NULL WHERE a = 7 AND b = 7;
SELECT count(*) FROM twins WHERE note IS NULL;

-- A cached plan is planned once.
SET pg_margin.on_violation = warning;
PREPARE cached AS :tie;
EXECUTE cached;
EXECUTE cached;

-- Never for plain EXPLAIN.
CALL forget();
SET pg_margin.on_violation = error;
EXPLAIN (COSTS OFF) :tie;
EXPLAIN (COSTS OFF, ANALYZE false) :tie;
PREPARE explained (int) AS SELECT id FROM twins WHERE a = $1 AND b = $1;
EXPLAIN (COSTS OFF) EXECUTE explained(7);
SELECT count(*) > 1 FROM pg_margin_explain(:'tie');
EXPLAIN (ANALYZE) :tie;

-- The plan that EXPLAIN EXECUTE made does not let the statement past.
PREPARE explained_first AS :tie;
EXPLAIN (COSTS OFF) EXECUTE explained_first;
EXECUTE explained_first;

-- only, clear and tiebreak are no refusals.
SELECT count(*) FROM unindexed;
SELECT id FROM twins WHERE id = 7;
BEGIN;
SET LOCAL pg_margin.error_bound = 1;
SET LOCAL pg_margin.io_error_bound = 0.5;
SET LOCAL enable_bitmapscan = off;
SELECT a FROM twins WHERE id = 7;
SELECT outcome FROM violations WHERE query LIKE 'SELECT a %';
COMMIT;

-- Nor is anything in mode off.
SET pg_margin.mode = off;
:tie;

-- resolve says why it ran no trial.
CALL forget();
SET pg_margin.mode = resolve;
SET pg_margin.trial_budget = 0;
SELECT code, substring(detail FROM '(No trial.*) The query'), hint FROM raised(:'tie');
SET pg_margin.trial_budget = '5min';

-- A winner is no refusal.
SET pg_margin.on_violation = ignore;
SET pg_margin.error_bound = 1;
SET pg_margin.io_error_bound = 1;
CALL race(:'trap');
SELECT code IS NULL FROM raised(:'trap');
RESET pg_margin.error_bound;

-- Plans that the trials cannot tell apart have a code of their own. The message names the fastest
-- rival, so there must be only one.
SET enable_bitmapscan = off;
CALL race(:'tie');
SELECT unnest(ARRAY[code, message, detail, hint]) FROM raised(:'tie');
SET pg_margin.on_violation = warning;
:tie;
:tie;

\set ECHO none
\i :srcdir/sql/include/teardown.sql
