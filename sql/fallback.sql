-- fallback = io gives an undecided tie to the plan that reads fewer bytes.
\set ECHO none
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/setup.sql

-- With pages nearly free the planner reads the whole table rather than a part of it by index.
SET seq_page_cost = 0.01;
SET cpu_index_tuple_cost = 0.1;
SET enable_bitmapscan = off;
SET pg_margin.error_bound = 1;
SET pg_margin.io_error_bound = 1;
\set query 'SELECT note FROM twins WHERE a < 1000'
CREATE FUNCTION scan(query text) RETURNS text RETURN split_part(explain_text(query), E'\n', 1);
SELECT chosen, io_bytes = min(io_bytes) OVER () AS lightest, difference FROM pg_margin_explain(:'query');

SET pg_margin.mode = resolve;
SET pg_margin.trial_budget = 0;
CALL run(:'query');
SELECT scan(:'query');

SET pg_margin.fallback = io;
CALL run(:'query');
SELECT scan(:'query');
SELECT difference FROM pg_margin_explain(:'query') WHERE chosen;

-- It is still a refusal, and no verdict.
SELECT outcome, state FROM violations;
SET pg_margin.on_violation = error;
\set VERBOSITY sqlstate
:query;
SET pg_margin.on_violation = ignore;

-- It ends with the setting.
SET pg_margin.fallback = planner;
SELECT scan(:'query');
SET pg_margin.fallback = io;

-- Never in observe, and never for a rival outside the bound.
SET pg_margin.mode = observe;
SELECT scan(:'query');
SET pg_margin.mode = resolve;
SELECT scan(:'query');
SET pg_margin.error_bound = 0.01;
SELECT scan(:'query');
SET pg_margin.error_bound = 1;

-- It serves a plain EXPLAIN of a write, unless the rows would be written in another order.
SET pg_margin.trial_budget = '5min';
EXPLAIN (COSTS OFF) INSERT INTO unindexed SELECT b FROM twins WHERE a < 1000;
EXPLAIN (COSTS OFF) UPDATE twins SET note = '' WHERE a < 1000;

-- Equal bytes leave the planner's plan.
SET pg_margin.trial_budget = 0;
RESET cpu_index_tuple_cost;
SELECT scan(:'tie');

\set ECHO none
\i :srcdir/sql/include/teardown.sql
