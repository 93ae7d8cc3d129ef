-- pg_margin_explain, pg_margin_measure and pg_margin_audit.
\set ECHO none
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/setup.sql

SELECT chosen, difference, margin = 0 AS tied, io_bytes > 0 AS reads, ms, masked(split_part(plan, E'\n', 1)) AS plan
FROM pg_margin_explain(:'tie') WHERE margin IS NULL OR margin = 0;

-- Costs and plans are EXPLAIN's, and margins are against the planner's plan.
WITH candidates AS (SELECT * FROM pg_margin_explain(:'trap'))
SELECT rtrim(own.plan, E'\n') = explain_text(:'trap', 'COSTS') AS same_plan,
       bool_and(rival.margin = abs(own.cost - rival.cost) / greatest(own.cost, rival.cost)) AS margins
FROM candidates AS own, candidates AS rival
WHERE own.difference IS NULL AND rival.difference IS NOT NULL GROUP BY 1;

-- Without run_trials nothing runs.
SELECT count(*) > 1 AS has_rivals FROM pg_margin_explain('DELETE FROM twins WHERE a = 7 AND b = 7;');
SELECT id FROM twins WHERE id = 7;

-- With it, a plan that finished has EXPLAIN ANALYZE's text, and the winner is chosen.
CALL forget();
SET pg_margin.mode = resolve;
SET pg_margin.error_bound = 1;
SET pg_margin.io_error_bound = 1;
SELECT count(*) FILTER (WHERE chosen) AS chosen, bool_and(ms > 0) AS timed,
       bool_and(plan LIKE '%actual%') FILTER (WHERE NOT cut_off) AS analyzed,
       (array_agg(difference ORDER BY ms))[1] AS fastest
FROM pg_margin_explain(:'trap', run_trials => true);

-- Buffers are a repeatable measure.
SELECT difference, buffers < 20 AS few_buffers, cut_off
FROM pg_margin_measure(:'trap', cutoff => 0) WHERE chosen OR outline NOT LIKE '%Sort%';
SELECT array_agg(buffers) AS first_buffers FROM pg_margin_measure(:'trap', 0) \gset
SELECT array_agg(buffers) = :'first_buffers' AS repeats FROM pg_margin_measure(:'trap', 0);

-- The planner's plan is far from the best here.
SELECT plans > 2 AS plans, spearman BETWEEN -1 AND 1 AS correlated, within_optimal > 2 AS slow,
       within_baseline, within_optimal_buffers > 10 AS wasteful, within_baseline_buffers
FROM pg_margin_audit(:'trap');

-- None of this is remembered.
SELECT count(*) AS decisions FROM decisions;

-- Under a verdict, the winner is the one chosen.
CALL race(:'trap');
SELECT difference FROM pg_margin_explain(:'trap') WHERE chosen;
SELECT within_optimal_buffers, within_baseline < 0.5 AS faster, within_baseline_buffers < 0.1 AS lighter
FROM pg_margin_audit(:'trap');

-- Too few plans have no correlation.
SELECT plans, spearman, within_optimal, within_baseline FROM pg_margin_audit('SELECT * FROM unindexed');

-- A plan that is cut off has a lower bound.
CREATE FUNCTION stalls(id int) RETURNS boolean STABLE COST 0.001 LANGUAGE plpgsql
AS $$ BEGIN IF id = 1 THEN PERFORM pg_sleep(3600); END IF; RETURN true; END $$;
SELECT cut_off, ms > 0 AS timed
FROM pg_margin_measure('SELECT * FROM twins WHERE stalls(id) AND a = 7') WHERE outline LIKE 'Seq Scan%';

-- A plan that fails has no time, and the caller sees no error.
CREATE FUNCTION fails(id int) RETURNS boolean STABLE COST 0.001 LANGUAGE plpgsql
AS $$ BEGIN RETURN 1 / (id - 1) >= 0; END $$;
SELECT ms, buffers
FROM pg_margin_measure('SELECT * FROM twins WHERE fails(id) AND a = 7') WHERE outline LIKE 'Seq Scan%';

-- A statement without tables has its one plan.
SELECT chosen, difference FROM pg_margin_explain('SELECT 1');

\set ECHO none
\i :srcdir/sql/include/teardown.sql
