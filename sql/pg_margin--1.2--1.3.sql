\echo Use "ALTER EXTENSION pg_margin UPDATE" to load this file. \quit

-- No command gives a function more result columns, and to drop it would lose its
-- grants and users' views on it. The new columns come last, and their types are
-- built in, so no dependency changes.
UPDATE pg_catalog.pg_proc AS kept
SET proallargtypes = wide.proallargtypes, proargmodes = wide.proargmodes,
    proargnames = wide.proargnames
FROM pg_catalog.pg_proc AS wide
WHERE (kept.oid, wide.oid) IN (
    ('pg_margin_variants()'::regprocedure::oid, 'pg_margin_variants_1_2()'::regprocedure::oid),
    ('pg_margin_status()'::regprocedure::oid, 'pg_margin_status_1_2()'::regprocedure::oid));

CREATE OR REPLACE VIEW pg_margin_violations AS
SELECT userid, dbid, queryid, query, outcome, margin, bound, cost, rival_cost, io_bytes,
       rival_io_bytes, difference, class_calls AS calls, time_at_stake_ms, first_seen, last_seen,
       reason, parameters, class_mean_ms AS mean_ms, default_ms, rival_ms, state,
       plan, rival_plan, hint, advice, cure
FROM (SELECT DISTINCT ON (class_id) *
      FROM pg_margin_variants()
      WHERE outcome NOT IN ('only', 'clear')
      ORDER BY class_id, stake_ms DESC, margin) AS worst
ORDER BY time_at_stake_ms DESC, class_id;

CREATE OR REPLACE VIEW pg_margin_decisions AS
SELECT userid, dbid, queryid, outcome, reason, margin, bound, cost, calls, mean_ms, slowdown,
       time_saved_ms, time_spent_ms
FROM pg_margin_variants()
WHERE outcome IS NOT NULL;

CREATE OR REPLACE VIEW pg_margin_verdicts AS
SELECT userid, dbid, queryid, query, parameters, state, state_reason AS reason,
       verdict_difference AS difference, replaced_ms AS default_ms, winner_ms,
       verdict_calls AS calls, verdict_mean_ms AS mean_ms, time_saved_ms, time_spent_ms,
       decided_at, hint, rescues, time_lost_ms, any_constants
FROM pg_margin_variants()
WHERE state IS NOT NULL
ORDER BY time_saved_ms DESC, class_id;

CREATE OR REPLACE VIEW pg_margin_status AS SELECT * FROM pg_margin_status();

DROP FUNCTION pg_margin_variants_1_1(), pg_margin_variants_1_2(),
              pg_margin_status_1_1(), pg_margin_status_1_2();

-- No publication takes an unlogged table. The library has pg_dump read it on a
-- standby all the same.
ALTER TABLE _pg_margin.inbox SET UNLOGGED;

-- It is empty, and its database's owner may be emptying every table.
GRANT DELETE, TRUNCATE ON _pg_margin.inbox TO pg_database_owner;

-- The caller's rows, with no more constants than it may see.
CREATE FUNCTION _pg_margin.own_rows() RETURNS SETOF _pg_margin.inbox
AS 'MODULE_PATHNAME', 'pg_margin_own_rows' LANGUAGE C VOLATILE;

-- The library may be missing where pg_dump runs.
CREATE OR REPLACE FUNCTION _pg_margin.dumped() RETURNS SETOF _pg_margin.inbox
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

CREATE OR REPLACE VIEW pg_margin_mirror WITH (security_barrier) AS
SELECT kind, role, queryid, _pg_margin.shown(query) AS query, statement IS NOT NULL AS has_text, waiting
FROM _pg_margin.mirror
WHERE role = current_user OR pg_has_role('pg_read_all_stats', 'USAGE');

-- Whatever ALTER DEFAULT PRIVILEGES has revoked.
GRANT EXECUTE ON FUNCTION _pg_margin.own_rows, _pg_margin.shown TO PUBLIC;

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

CREATE OR REPLACE VIEW pg_margin_status AS
SELECT status.*, spent_ms, time_saved_ms - time_lost_ms - spent_ms AS net_ms, worker_ms
FROM pg_margin_status() AS status
LEFT JOIN (SELECT coalesce(sum(spent_ms), 0) AS spent_ms, coalesce(sum(worker_ms), 0) AS worker_ms
           FROM pg_margin_savings()) AS totals ON true;

GRANT SELECT ON pg_margin_savings, pg_margin_savings_by_hour, pg_margin_cures TO PUBLIC;
GRANT EXECUTE ON FUNCTION pg_margin_savings, _pg_margin.open_cures TO PUBLIC;
