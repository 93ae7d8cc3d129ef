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
