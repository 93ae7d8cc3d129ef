-- EXPLAIN, and what pg_margin.explain adds to it.
\set ECHO none
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/setup.sql

CREATE FUNCTION added(query text, options text DEFAULT 'COSTS OFF') RETURNS jsonb
RETURN explain_text(query, options || ', FORMAT JSON')::jsonb -> 0 -> 'pg_margin';
\pset format unaligned
\pset tuples_only on

EXPLAIN (COSTS OFF) :tie;
SET pg_margin.explain = on;
EXPLAIN (COSTS OFF) :tie;

-- Every format has it beside the plan, inside the one entry for the query.
SELECT jsonb_typeof(output), jsonb_array_length(output), ARRAY(SELECT jsonb_object_keys(output -> 0))
FROM (SELECT explain_text(:'tie', 'FORMAT JSON')::jsonb) AS explained (output);
SELECT added(:'tie');
SELECT substring(explain_text(:'tie', 'FORMAT YAML') FROM '\n  pg_margin:.*');
SELECT substring(explain_text(:'tie', 'FORMAT XML') FROM '</Plan>.*');

-- With ANALYZE, the summary still follows.
SELECT jsonb_array_length(output), output -> 0 ?& '{Plan, pg_margin, Execution Time}'
FROM (SELECT explain_text(:'tie', 'ANALYZE, FORMAT JSON')::jsonb) AS explained (output);
SELECT masked(substring(explain_text(:'tie', 'ANALYZE, BUFFERS false') FROM 'pg_margin:.*'));

-- The other outcomes.
SELECT added('SELECT * FROM unindexed');
SELECT added ->> 'Outcome', (added -> 'Margin')::real > (added -> 'Bound')::real
FROM added('SELECT * FROM twins WHERE id = 7');
SELECT added('SELECT 1');
SELECT added('UPDATE twins SET note = NULL WHERE a = 7 AND b = 7');
SELECT added('CREATE TABLE copied AS ' || :'tie') ->> 'Outcome';

-- A statement under the thresholds is checked for the occasion, and not recorded.
CALL forget();
SET pg_margin.min_cost = -1;
SET pg_margin.min_duration = -1;
SELECT added(:'tie') ->> 'Outcome';
SELECT count(*) FROM decisions;
SET pg_margin.min_cost = 0;

-- A statement inside the one explained adds nothing.
CREATE FUNCTION nested() RETURNS int STABLE LANGUAGE plpgsql
AS $$ BEGIN RETURN (SELECT id FROM twins WHERE a = 7 AND b = 7); END $$;
SELECT regexp_count(explain_text('SELECT nested() FROM unindexed', 'ANALYZE'), 'pg_margin:');

-- Plain EXPLAIN runs no trial, and shows the plan that the statement would get.
CALL forget();
SET pg_margin.mode = resolve;
SET pg_margin.error_bound = 1;
SET pg_margin.io_error_bound = 1;
SELECT trials AS trials_before FROM pg_margin_status \gset
SELECT masked(explain_text(:'trap'));
SELECT trials - :trials_before FROM pg_margin_status;
CALL race(:'trap');
CALL run(:'trap', 5);
SELECT masked(explain_text(:'trap'));

-- It shows the winner's own cost.
SELECT (explain_text(:'trap', 'FORMAT JSON')::jsonb #> '{0,Plan,Total Cost}')::numeric
       = round(rival_cost::numeric, 2)
FROM violations;

-- observe and off get the planner's plan whatever is known.
SET pg_margin.mode = observe;
SELECT masked(explain_text(:'trap'));
SET pg_margin.mode = off;
SELECT masked(explain_text(:'trap'));

\set ECHO none
\i :srcdir/sql/include/teardown.sql
