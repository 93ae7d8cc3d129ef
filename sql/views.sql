-- The views and pg_margin_reset.
\set ECHO none
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/setup.sql

SELECT string_agg(attname, ' ' ORDER BY attnum) AS first_columns
FROM pg_attribute WHERE attrelid = 'pg_margin_violations'::regclass AND attnum <= 16 \g (format=unaligned)

-- A row per class, whatever its constants.
SELECT clock_timestamp() AS started \gset
CALL run(:'tie', 3);
CALL run('SELECT id FROM twins WHERE a = 8 AND b = 8', 2);
SELECT userid = current_user::regrole AS ours, outcome, margin, bound, cost = rival_cost AS same_cost,
       io_bytes = rival_io_bytes AND io_bytes > 0 AS same_bytes, difference, calls,
       time_at_stake_ms > 0 AS at_stake,
       :'started' <= first_seen AND first_seen < last_seen AND last_seen <= clock_timestamp() AS dated,
       plan LIKE '%twins_b%' AND rival_plan LIKE '%twins_a%' AS plans
FROM violations \gx

-- queryid is the server's own.
SET compute_query_id = on;
SELECT queryid = (explain_text(:'tie', 'VERBOSE, FORMAT JSON')::jsonb #>> '{0,Query Identifier}')::bigint
       AS same_id
FROM violations;
RESET compute_query_id;

-- Violations are ranked by time at stake, not by calls.
SET pg_margin.error_bound = 1;
SET pg_margin.io_error_bound = 1;
CALL forget();
CALL run(:'tie', 3);
CALL run('SELECT count(DISTINCT md5(note || id)) FROM parcels WHERE id > 0', 2);
SELECT left(query, 30) AS query, calls FROM violations;
RESET pg_margin.error_bound;

-- Each decision is in one bucket. They count the whole server's, so we look at what is added.
CALL forget();
SET pg_margin.mode = off;
CREATE TABLE buckets_before AS TABLE pg_margin_buckets;
CREATE VIEW new_buckets AS
SELECT bucket, b.decisions - a.decisions AS decisions, b."only" - a."only" AS "only",
       b.clear - a.clear AS clear, b.measured - a.measured AS measured,
       b.undecided - a.undecided AS undecided, b.max_slowdown
FROM pg_margin_buckets AS b JOIN buckets_before AS a USING (bucket)
ORDER BY b.margin_to;
SET pg_margin.mode = observe;
CALL run(:'tie', 2);
CALL run('SELECT * FROM unindexed');
CALL run('SELECT * FROM twins WHERE id = 7');
SET pg_margin.mode = off;
SELECT bucket, decisions, "only", clear, undecided FROM new_buckets;

-- A verdict shows its evidence, and its bucket the slowdown found.
SET pg_margin.mode = resolve;
SET pg_margin.error_bound = 1;
CALL race(:'trap');
CALL run(:'trap', 5);
SET pg_margin.mode = off;
SELECT query, state, reason, difference, winner_ms < default_ms AS faster, calls >= 5 AS counted,
       time_saved_ms > 0 AS saved, time_spent_ms > 0 AS spent, decided_at >= :'started' AS dated, hint
FROM verdicts \gx
SELECT measured, max_slowdown > 1 AS slowdown FROM new_buckets WHERE decisions > 0;

SELECT active, mode FROM pg_margin_status;
SET pg_margin.mode = observe;
SELECT active, mode, (loaded_by = 'shared_preload_libraries') = (store = 'shared memory') AS store_fits,
       classes > 0 AND checks > 0 AND rivals > 0 AND search_ms > 0 AS searched,
       races > 0 AND trials > races AND trial_ms > 0 AS tried, skipped ? 'no_user_table' AS skipped
FROM pg_margin_status;

-- Each role has its own classes, and reads only its own statements.
RESET pg_margin.error_bound;
CALL forget();
CREATE ROLE regress_margin_reader;
GRANT USAGE ON SCHEMA margin_test TO regress_margin_reader;
GRANT SELECT ON twins, violations TO regress_margin_reader;
CREATE PROCEDURE record_three() LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT id FROM twins WHERE a = 7 AND b = 7';
    EXECUTE 'SELECT note FROM twins WHERE a = 7 AND b = 7';
    SET ROLE regress_margin_reader;
    EXECUTE 'SELECT id FROM twins WHERE a = 7 AND b = 7';
    RESET ROLE;
END $$;
CREATE VIEW kept AS
SELECT userid <> current_user::regrole AS readers, query FROM violations ORDER BY 1, 2;
CALL record_three();
SET ROLE regress_margin_reader;
SELECT userid = current_user::regrole AS ours,
       num_nonnulls(queryid, query, difference, plan, rival_plan) AS texts
FROM violations ORDER BY 1;
SELECT pg_margin_reset();
RESET ROLE;

-- pg_margin_reset forgets what matches all its arguments.
SELECT queryid FROM violations WHERE query = :'tie' LIMIT 1 \gset
SELECT pg_margin_reset(dbid => 1, queryid => :queryid);
TABLE kept;
SELECT pg_margin_reset('regress_margin_reader'::regrole);
TABLE kept;
CALL record_three();
SELECT pg_margin_reset(queryid => :queryid);
TABLE kept;
CALL record_three();
SELECT pg_margin_reset(current_user::regrole, :dbid, :queryid);
TABLE kept;
SELECT pg_margin_reset(dbid => :dbid);
TABLE kept;

-- It forgets a verdict, but not one that is pinned.
SET pg_margin.mode = resolve;
SET pg_margin.error_bound = 1;
CALL race(:'trap');
SELECT queryid FROM verdicts \gset
SET client_min_messages = error;
SELECT pg_margin_pin(:queryid);
CALL forget();
SELECT state, explain_text(:'trap') LIKE '%parcels_depot_id%' AS steers FROM verdicts;
SELECT pg_margin_release(:queryid);
CALL forget();
SELECT count(*) AS verdicts, explain_text(:'trap') LIKE '%parcels_depot_id%' AS steers FROM verdicts;

DROP OWNED BY regress_margin_reader;
DROP ROLE regress_margin_reader;

\set ECHO none
\i :srcdir/sql/include/teardown.sql
