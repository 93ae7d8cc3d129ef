\echo Use "ALTER EXTENSION pg_margin UPDATE" to load this file. \quit

-- As in 1.1, the earlier functions stay, and the views move to these.
CREATE FUNCTION pg_margin_variants_1_2(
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
    OUT plan text, OUT rival_plan text, OUT hint text, OUT advice text, OUT cure text,
    OUT rescues bigint, OUT time_lost_ms float8,
    OUT any_constants boolean, OUT parameter_types text[], OUT class_rescues bigint,
    OUT class_time_saved_ms float8, OUT class_time_spent_ms float8)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'pg_margin_variants' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

CREATE OR REPLACE VIEW pg_margin_verdicts AS
SELECT userid, dbid, queryid, query, parameters, state, state_reason AS reason,
       verdict_difference AS difference, replaced_ms AS default_ms, winner_ms,
       verdict_calls AS calls, verdict_mean_ms AS mean_ms, time_saved_ms, time_spent_ms,
       decided_at, hint, rescues, time_lost_ms, any_constants
FROM pg_margin_variants_1_2()
WHERE state IS NOT NULL
ORDER BY time_saved_ms DESC, class_id;

CREATE FUNCTION pg_margin_status_1_2(
    OUT active boolean, OUT mode text, OUT loaded_by text, OUT store text, OUT version text,
    OUT classes bigint, OUT variants bigint, OUT evictions bigint,
    OUT checks bigint, OUT rivals bigint, OUT searches_cut_short bigint, OUT search_ms float8,
    OUT races bigint, OUT trials bigint, OUT trial_ms float8, OUT trial_allowance_ms float8,
    OUT time_saved_ms float8, OUT learned_bound float8, OUT ms_per_cost float8,
    OUT queued bigint, OUT skipped jsonb, OUT stats_reset timestamptz,
    OUT rescues bigint, OUT time_lost_ms float8, OUT not_rescued jsonb,
    OUT enabled boolean)
RETURNS record
AS 'MODULE_PATHNAME', 'pg_margin_status' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

CREATE OR REPLACE VIEW pg_margin_status AS SELECT * FROM pg_margin_status_1_2();

-- History ------------------------------------------------------------------

CREATE FUNCTION pg_margin_events(
    OUT at timestamptz, OUT userid oid, OUT dbid oid, OUT queryid bigint, OUT event text,
    OUT detail text, OUT actor name, OUT before_ms float8, OUT after_ms float8)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

CREATE VIEW pg_margin_events AS SELECT * FROM pg_margin_events();
GRANT SELECT ON pg_margin_events TO PUBLIC;

-- Force and freeze ---------------------------------------------------------

CREATE FUNCTION pg_margin_force(query text, hint text, any_constants boolean DEFAULT true)
RETURNS bigint
AS 'MODULE_PATHNAME', 'pg_margin_force_query' LANGUAGE C VOLATILE;

CREATE FUNCTION pg_margin_force(queryid bigint, hint text, any_constants boolean DEFAULT true,
                                userid oid DEFAULT NULL)
RETURNS integer
AS 'MODULE_PATHNAME', 'pg_margin_force_queryid' LANGUAGE C VOLATILE;

CREATE FUNCTION pg_margin_freeze(queryid bigint DEFAULT NULL, userid oid DEFAULT NULL)
RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
