\echo Use "CREATE EXTENSION pg_margin" to load this file. \quit

-- What was checked ---------------------------------------------------------

-- A row per variant: a class with one set of constants and planner settings.
-- The views below are its stable face. Columns from cost to cure are NULL,
-- like queryid, in the rows of roles whose statements the caller may not read.
CREATE FUNCTION pg_margin_variants(
    OUT class_id bigint, OUT userid oid, OUT dbid oid, OUT queryid bigint,
    OUT class_calls bigint, OUT class_mean_ms float8, OUT time_at_stake_ms float8,
    OUT first_seen timestamptz, OUT last_seen timestamptz,
    OUT outcome text, OUT reason text, OUT margin float8, OUT bound float8,
    OUT calls bigint, OUT mean_ms float8, OUT default_ms float8, OUT rival_ms float8,
    OUT slowdown float8, OUT stake_ms float8, OUT time_spent_ms float8,
    OUT state text, OUT state_reason text, OUT replaced_ms float8, OUT winner_ms float8,
    OUT verdict_calls bigint, OUT verdict_mean_ms float8, OUT time_saved_ms float8,
    OUT decided_at timestamptz,
    OUT cost float8, OUT rival_cost float8, OUT io_bytes bigint, OUT rival_io_bytes bigint,
    OUT query text, OUT parameters text[], OUT difference text, OUT verdict_difference text,
    OUT plan text, OUT rival_plan text, OUT hint text, OUT advice text, OUT cure text)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

CREATE VIEW pg_margin_violations AS
SELECT userid, dbid, queryid, query, outcome, margin, bound, cost, rival_cost, io_bytes,
       rival_io_bytes, difference, class_calls AS calls, time_at_stake_ms, first_seen, last_seen,
       reason, parameters, class_mean_ms AS mean_ms, default_ms, rival_ms, state,
       plan, rival_plan, hint, advice, cure
FROM (SELECT DISTINCT ON (class_id) *
      FROM pg_margin_variants()
      WHERE outcome NOT IN ('only', 'clear')
      ORDER BY class_id, stake_ms DESC, margin) AS worst
ORDER BY time_at_stake_ms DESC, class_id;

CREATE VIEW pg_margin_decisions AS
SELECT userid, dbid, queryid, outcome, reason, margin, bound, cost, calls, mean_ms, slowdown,
       time_saved_ms, time_spent_ms
FROM pg_margin_variants()
WHERE outcome IS NOT NULL;

CREATE VIEW pg_margin_buckets AS
SELECT b.bucket, b.margin_from, b.margin_to,
       count(d.outcome) AS decisions,
       count(*) FILTER (WHERE d.outcome = 'only') AS "only",
       count(*) FILTER (WHERE d.outcome = 'clear') AS clear,
       count(*) FILTER (WHERE d.outcome = 'tiebreak') AS tiebreak,
       count(*) FILTER (WHERE d.outcome = 'measured') AS measured,
       count(*) FILTER (WHERE d.outcome = 'indistinguishable') AS indistinguishable,
       count(*) FILTER (WHERE d.outcome = 'undecided') AS undecided,
       exp(avg(ln(d.slowdown))) AS mean_slowdown,
       max(d.slowdown) AS max_slowdown
FROM (VALUES ('0-1%', 0::float8, 0.01::float8), ('1-5%', 0.01, 0.05), ('5-20%', 0.05, 0.2),
             ('20-50%', 0.2, 0.5), ('50-90%', 0.5, 0.9), ('90-100%', 0.9, 1),
             ('no rival', NULL, NULL)) AS b (bucket, margin_from, margin_to)
LEFT JOIN pg_margin_decisions AS d
       ON d.margin <= b.margin_to AND (d.margin > b.margin_from OR b.margin_from = 0)
       OR d.margin IS NULL AND b.margin_to IS NULL
GROUP BY b.bucket, b.margin_from, b.margin_to
ORDER BY b.margin_to;

CREATE VIEW pg_margin_verdicts AS
SELECT userid, dbid, queryid, query, parameters, state, state_reason AS reason,
       verdict_difference AS difference, replaced_ms AS default_ms, winner_ms,
       verdict_calls AS calls, verdict_mean_ms AS mean_ms, time_saved_ms, time_spent_ms,
       decided_at, hint
FROM pg_margin_variants()
WHERE state IS NOT NULL
ORDER BY time_saved_ms DESC, class_id;

CREATE FUNCTION pg_margin_status(
    OUT active boolean, OUT mode text, OUT loaded_by text, OUT store text, OUT version text,
    OUT classes bigint, OUT variants bigint, OUT evictions bigint,
    OUT checks bigint, OUT rivals bigint, OUT searches_cut_short bigint, OUT search_ms float8,
    OUT races bigint, OUT trials bigint, OUT trial_ms float8, OUT trial_allowance_ms float8,
    OUT time_saved_ms float8, OUT learned_bound float8, OUT ms_per_cost float8,
    OUT queued bigint, OUT skipped jsonb, OUT stats_reset timestamptz)
RETURNS record
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

CREATE VIEW pg_margin_status AS SELECT * FROM pg_margin_status();

CREATE FUNCTION pg_margin_reset(userid oid DEFAULT NULL, dbid oid DEFAULT NULL,
                                queryid bigint DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

-- One statement, on demand -------------------------------------------------

CREATE FUNCTION pg_margin_explain(
    query text, run_trials boolean DEFAULT false,
    OUT chosen boolean, OUT difference text, OUT cost float8, OUT margin float8,
    OUT io_bytes bigint, OUT ms float8, OUT plan text,
    OUT penalty float8, OUT cut_off boolean, OUT hint text)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

-- Runs every candidate within trial_budget, each for at most cutoff times the
-- default plan's time. The first row is the planner's plan. With cut_off, ms and
-- buffers are lower bounds; they are NULL for a plan that failed or was not
-- reached. A candidate's ranking cost is cost + eager_penalty * penalty_unit.
CREATE FUNCTION pg_margin_measure(
    query text, cutoff float8 DEFAULT 10,
    OUT chosen boolean, OUT difference text, OUT cost float8, OUT margin float8,
    OUT penalty_unit float8, OUT io_bytes bigint, OUT ms float8, OUT buffers bigint,
    OUT cut_off boolean, OUT outline text)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

CREATE FUNCTION pg_margin_audit(
    query text,
    OUT plans integer, OUT spearman float8, OUT within_optimal float8, OUT within_baseline float8,
    OUT spearman_buffers float8, OUT within_optimal_buffers float8,
    OUT within_baseline_buffers float8, OUT cut_off integer)
RETURNS record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

CREATE FUNCTION pg_margin_advice(
    query text, OUT cause text, OUT relation regclass, OUT advice text, OUT cure text)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

-- The operator's side ------------------------------------------------------

CREATE FUNCTION pg_margin_review(
    INOUT queryid bigint DEFAULT NULL,
    OUT userid oid, OUT query text, OUT outcome text, OUT reason text, OUT difference text,
    OUT default_ms float8, OUT rival_ms float8, OUT hint text, OUT advice text, OUT cure text)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

CREATE FUNCTION pg_margin_pin(queryid bigint, userid oid DEFAULT NULL,
                              any_constants boolean DEFAULT false)
RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

CREATE FUNCTION pg_margin_reject(queryid bigint, userid oid DEFAULT NULL)
RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

CREATE FUNCTION pg_margin_exclude(queryid bigint, userid oid DEFAULT NULL)
RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

CREATE FUNCTION pg_margin_release(queryid bigint, userid oid DEFAULT NULL)
RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

CREATE FUNCTION pg_margin_controls(
    OUT userid oid, OUT dbid oid, OUT queryid bigint, OUT control text)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

CREATE VIEW pg_margin_controls AS SELECT * FROM pg_margin_controls();

CREATE FUNCTION pg_margin_export(queryid bigint DEFAULT NULL)
RETURNS jsonb
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

CREATE FUNCTION pg_margin_import(
    document jsonb, as_role regrole DEFAULT NULL,
    OUT entry integer, OUT queryid bigint, OUT query text, OUT imported boolean, OUT reason text)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

GRANT SELECT ON pg_margin_violations, pg_margin_decisions, pg_margin_buckets, pg_margin_verdicts,
                pg_margin_status, pg_margin_controls TO PUBLIC;
REVOKE ALL ON FUNCTION pg_margin_reset, pg_margin_import FROM PUBLIC;

-- Warns when the next connection would not load the library.
CREATE FUNCTION pg_margin_warn_unless_preloaded() RETURNS void AS 'MODULE_PATHNAME' LANGUAGE C;
SELECT pg_margin_warn_unless_preloaded();
DROP FUNCTION pg_margin_warn_unless_preloaded();
