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
    OUT plan text, OUT rival_plan text, OUT hint text, OUT advice text, OUT cure text,
    OUT rescues bigint, OUT time_lost_ms float8,
    OUT any_constants boolean, OUT parameter_types text[], OUT class_rescues bigint,
    OUT class_time_saved_ms float8, OUT class_time_spent_ms float8)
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
       decided_at, hint, rescues, time_lost_ms, any_constants
FROM pg_margin_variants()
WHERE state IS NOT NULL
ORDER BY time_saved_ms DESC, class_id;

CREATE FUNCTION pg_margin_status(
    OUT active boolean, OUT mode text, OUT loaded_by text, OUT store text, OUT version text,
    OUT classes bigint, OUT variants bigint, OUT evictions bigint,
    OUT checks bigint, OUT rivals bigint, OUT searches_cut_short bigint, OUT search_ms float8,
    OUT races bigint, OUT trials bigint, OUT trial_ms float8, OUT trial_allowance_ms float8,
    OUT time_saved_ms float8, OUT learned_bound float8, OUT ms_per_cost float8,
    OUT queued bigint, OUT skipped jsonb, OUT stats_reset timestamptz,
    OUT rescues bigint, OUT time_lost_ms float8, OUT not_rescued jsonb,
    OUT enabled boolean)
RETURNS record
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

CREATE FUNCTION pg_margin_events(
    OUT at timestamptz, OUT userid oid, OUT dbid oid, OUT queryid bigint, OUT event text,
    OUT detail text, OUT actor name, OUT before_ms float8, OUT after_ms float8)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

CREATE VIEW pg_margin_events AS SELECT * FROM pg_margin_events();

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
                pg_margin_events, pg_margin_controls TO PUBLIC;
REVOKE ALL ON FUNCTION pg_margin_reset, pg_margin_import FROM PUBLIC;

-- Durability ---------------------------------------------------------------

-- In a schema of their own, out of reach of GRANT ... ON ALL TABLES.
CREATE SCHEMA _pg_margin;
GRANT USAGE ON SCHEMA _pg_margin TO PUBLIC;

CREATE FUNCTION _pg_margin.mirrored(
    OUT kind text, OUT role text, OUT caller text, OUT queryid bigint, OUT query text,
    OUT statement jsonb, OUT record bytea,
    OUT origin text, OUT identity bigint, OUT digest bigint, OUT waiting text)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'pg_margin_mirrored' LANGUAGE C VOLATILE;

-- A row per pin and control of this database, written by the library. record is
-- as the store has it, for a standby; statement is as an export has it, for a
-- server with other query ids. A table would be part of each publication FOR ALL
-- TABLES, and its first row would stop a subscriber that lacks it. A materialized
-- view is not, and is logged and upgraded all the same.
CREATE MATERIALIZED VIEW _pg_margin.mirror USING heap AS SELECT * FROM _pg_margin.mirrored();

-- pg_dump dumps the mirror as the rows of this table, and a restore puts them back
-- through its trigger. It stays empty, so any role may dump and restore it. No
-- publication takes an unlogged table; the library has pg_dump read it on a
-- standby all the same.
CREATE UNLOGGED TABLE _pg_margin.inbox (
    kind text, role text, caller text, queryid bigint, query text, statement jsonb, record bytea,
    CONSTRAINT only_from_superuser CHECK (current_setting('is_superuser')::boolean)) USING heap;
ALTER TABLE _pg_margin.inbox REPLICA IDENTITY FULL;

CREATE FUNCTION _pg_margin.receive() RETURNS trigger
AS 'MODULE_PATHNAME', 'pg_margin_receive' LANGUAGE C;
CREATE TRIGGER receive BEFORE INSERT ON _pg_margin.inbox
FOR EACH ROW EXECUTE FUNCTION _pg_margin.receive();
ALTER TABLE _pg_margin.inbox ENABLE ALWAYS TRIGGER receive;

-- The caller's rows, with no more constants than it may see.
CREATE FUNCTION _pg_margin.own_rows() RETURNS SETOF _pg_margin.inbox
AS 'MODULE_PATHNAME', 'pg_margin_own_rows' LANGUAGE C VOLATILE;

-- The library may be missing where pg_dump runs.
CREATE FUNCTION _pg_margin.dumped() RETURNS SETOF _pg_margin.inbox
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF has_table_privilege('_pg_margin.mirror', 'SELECT') THEN
        RETURN QUERY SELECT kind, role, caller, queryid, query, statement, record FROM _pg_margin.mirror;
    ELSIF EXISTS (SELECT FROM pg_settings WHERE name = 'pg_margin.mode') THEN
        RETURN QUERY SELECT * FROM _pg_margin.own_rows();
    END IF;
END $$;

SELECT pg_extension_config_dump('_pg_margin.inbox', 'UNION ALL SELECT * FROM _pg_margin.dumped()');

-- A text that was mirrored with its constants, as the caller may see it.
CREATE FUNCTION _pg_margin.shown(query text) RETURNS text
AS 'MODULE_PATHNAME', 'pg_margin_shown' LANGUAGE C STRICT STABLE;

CREATE VIEW pg_margin_mirror WITH (security_barrier) AS
SELECT kind, role, queryid, _pg_margin.shown(query) AS query, statement IS NOT NULL AS has_text, waiting
FROM _pg_margin.mirror
WHERE role = current_user OR pg_has_role('pg_read_all_stats', 'USAGE');

CREATE FUNCTION pg_margin_sync() RETURNS integer AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;

-- Whatever ALTER DEFAULT PRIVILEGES has granted.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT coalesce(nullif(acl.grantee, 0)::regrole::text, 'PUBLIC')
        FROM pg_class, aclexplode(relacl) AS acl
        WHERE oid IN ('_pg_margin.mirror'::regclass, '_pg_margin.inbox'::regclass)
          AND acl.grantee <> relowner
        UNION
        SELECT acl.grantee::regrole::text FROM pg_proc, aclexplode(proacl) AS acl
        WHERE oid = '_pg_margin.mirrored'::regproc AND acl.grantee NOT IN (0, proowner)
    LOOP
        EXECUTE 'REVOKE ALL ON _pg_margin.mirror, _pg_margin.inbox FROM ' || grantee;
        EXECUTE 'REVOKE ALL ON FUNCTION _pg_margin.mirrored, _pg_margin.receive FROM ' || grantee;
    END LOOP;
END $$;
REVOKE ALL ON FUNCTION _pg_margin.mirrored, _pg_margin.receive, pg_margin_sync FROM PUBLIC;
GRANT EXECUTE ON FUNCTION _pg_margin.dumped, _pg_margin.own_rows, _pg_margin.shown TO PUBLIC;
GRANT SELECT, INSERT ON _pg_margin.inbox TO PUBLIC;
GRANT SELECT ON pg_margin_mirror TO PUBLIC;

-- It is empty, and its database's owner may be emptying every table.
GRANT DELETE, TRUNCATE ON _pg_margin.inbox TO pg_database_owner;

-- What it has saved, and what would help -----------------------------------

-- A row per class. unchecked_stake_ms is in its calls that have no variant, and times has its mean
-- time in each step of step_seconds.
CREATE FUNCTION pg_margin_savings(
    OUT class_id bigint, OUT userid oid, OUT dbid oid, OUT queryid bigint,
    OUT calls bigint, OUT total_ms float8, OUT rescues bigint, OUT last_seen timestamptz,
    OUT unchecked_stake_ms float8,
    OUT saved_ms float8, OUT lost_ms float8, OUT spent_ms float8, OUT net_ms float8,
    OUT measured_ms float8, OUT estimated_ms float8, OUT worker_ms float8,
    OUT is_lower_bound boolean,
    OUT times_from timestamptz, OUT step_seconds float8, OUT times float8[])
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

CREATE VIEW pg_margin_savings AS
SELECT userid, dbid, queryid, query, calls, total_ms, saved_ms, lost_ms, spent_ms, net_ms,
       measured_ms, estimated_ms, is_lower_bound, worker_ms
FROM pg_margin_savings()
LEFT JOIN (SELECT class_id, min(query) AS query FROM pg_margin_variants() GROUP BY class_id) AS texts
     USING (class_id)
ORDER BY net_ms DESC, class_id;

CREATE FUNCTION pg_margin_savings_by_hour(
    OUT hour timestamptz,
    OUT saved_ms float8, OUT lost_ms float8, OUT spent_ms float8, OUT net_ms float8,
    OUT measured_ms float8, OUT estimated_ms float8, OUT worker_ms float8)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

CREATE VIEW pg_margin_savings_by_hour AS SELECT * FROM pg_margin_savings_by_hour() ORDER BY hour;

-- A row per variant and cure that is still to be applied in this database.
CREATE FUNCTION _pg_margin.open_cures(
    OUT class_id bigint, OUT queryid bigint, OUT cure text, OUT cause text, OUT relation regclass,
    OUT saving_ms float8, OUT keys integer[], OUT predicate text, OUT index_bytes bigint,
    OUT writes_per_second float8)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'pg_margin_open_cures' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

-- An index gives way to the longest one that begins with its columns.
CREATE VIEW pg_margin_cures AS
WITH open_cures AS MATERIALIZED (SELECT * FROM _pg_margin.open_cures()),
distinct_cures AS MATERIALIZED (SELECT DISTINCT ON (cure) * FROM open_cures ORDER BY cure, class_id),
covered AS (
    SELECT DISTINCT ON (own.cure) own.cure AS own_cure, wider.*
    FROM distinct_cures AS own
    JOIN distinct_cures AS wider
      ON wider.cure = own.cure
      OR wider.relation = own.relation AND wider.predicate IS NOT DISTINCT FROM own.predicate
         AND wider.keys[:cardinality(own.keys)] = own.keys
    ORDER BY own.cure, cardinality(wider.keys) DESC, wider.cure)
SELECT cure, cause, relation, count(*) AS statements, array_agg(queryid ORDER BY saving_ms DESC) AS queryids,
       sum(saving_ms) AS saving_ms, index_bytes, writes_per_second
FROM (SELECT DISTINCT ON (covered.cure, helped.class_id)
             covered.cure, covered.cause, covered.relation, covered.index_bytes,
             covered.writes_per_second, helped.queryid, helped.saving_ms
      FROM open_cures AS helped JOIN covered ON covered.own_cure = helped.cure) AS pairs
GROUP BY cure, cause, relation, index_bytes, writes_per_second
ORDER BY sum(saving_ms) DESC, cure;

CREATE FUNCTION pg_margin_why(queryid bigint) RETURNS SETOF text
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;

CREATE VIEW pg_margin_status AS
SELECT status.*, spent_ms, time_saved_ms - time_lost_ms - spent_ms AS net_ms, worker_ms
FROM pg_margin_status() AS status
LEFT JOIN (SELECT coalesce(sum(spent_ms), 0) AS spent_ms, coalesce(sum(worker_ms), 0) AS worker_ms
           FROM pg_margin_savings()) AS totals ON true;

GRANT SELECT ON pg_margin_savings, pg_margin_savings_by_hour, pg_margin_cures,
                pg_margin_status TO PUBLIC;
GRANT EXECUTE ON FUNCTION pg_margin_savings, _pg_margin.open_cures TO PUBLIC;

-- Warns when the next connection would not load the library.
CREATE FUNCTION pg_margin_warn_unless_preloaded() RETURNS void AS 'MODULE_PATHNAME' LANGUAGE C;
SELECT pg_margin_warn_unless_preloaded();
DROP FUNCTION pg_margin_warn_unless_preloaded();
