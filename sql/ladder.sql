-- Each outcome of the ladder.
\set ECHO none
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/setup.sql

CREATE VIEW outcome AS
SELECT outcome, reason, margin <= bound AS inside, (SELECT count(*) FROM violations) AS violations
FROM decisions;

-- only: no other plan exists.
CALL run('SELECT * FROM unindexed');
TABLE outcome;

-- clear: a primary-key lookup is far ahead of every rival.
CALL forget();
CALL run('SELECT * FROM twins WHERE id = 7');
TABLE outcome;

-- tiebreak: the sequential scan is inside the bound, but reads far more.
CALL forget();
SET pg_margin.error_bound = 1;
SET pg_margin.io_error_bound = 0.5;
SET enable_bitmapscan = off;
CALL run('SELECT * FROM twins WHERE id = 7');
TABLE outcome;
SELECT difference, rival_io_bytes > 2 * io_bytes AS reads_more FROM violations;

-- The I/O estimates have a bound of their own.
CALL forget();
SET pg_margin.io_error_bound = 1;
CALL run('SELECT * FROM twins WHERE id = 7');
TABLE outcome;
RESET enable_bitmapscan;

-- undecided: a margin of exactly 0 is at a bound of 0, which is a violation.
CALL forget();
SET pg_margin.error_bound = 0;
SET pg_margin.io_error_bound = 0;
CALL run(:'tie');
TABLE outcome;
SELECT margin, difference FROM violations;

-- The margin is the difference of the costs over the larger, and the bound is inclusive.
CALL forget();
SET pg_margin.io_error_bound = 1;
SET pg_margin.error_bound = 1;
CALL run(:'trap');
SELECT margin = abs(cost - rival_cost) / greatest(cost, rival_cost) AS by_definition FROM violations;
SELECT margin, margin - 0.001 AS under_margin FROM violations \gset
SET pg_margin.error_bound = :under_margin;
CALL run(:'trap');
TABLE outcome;
SET pg_margin.error_bound = :margin;
CALL run(:'trap');
TABLE outcome;

-- undecided in resolve: no trial is allowed.
CALL forget();
SET pg_margin.mode = resolve;
SET pg_margin.error_bound = 1;
SET pg_margin.trial_budget = 0;
CALL run(:'trap', 3);
TABLE outcome;
SELECT count(*) AS verdicts FROM verdicts;

-- measured: a rival wins, and only that makes a verdict.
SET pg_margin.trial_budget = '5min';
CALL race(:'trap');
TABLE outcome;
SELECT difference, winner_ms < default_ms AS faster FROM verdicts;
EXPLAIN (COSTS OFF) :trap;

-- measured: the planner's plan wins, and stays.
SET enable_bitmapscan = off;
CALL race('SELECT * FROM parcels WHERE id = 7');
TABLE outcome;
SELECT count(*) AS verdicts FROM verdicts;
RESET enable_bitmapscan;

-- indistinguishable: the twins run alike.
RESET pg_margin.error_bound;
CALL race(:'tie');
TABLE outcome;
SELECT count(*) AS verdicts FROM verdicts;
EXPLAIN (COSTS OFF) :tie;

\set ECHO none
\i :srcdir/sql/include/teardown.sql
