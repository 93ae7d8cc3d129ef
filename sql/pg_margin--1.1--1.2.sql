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
-- through its trigger. It stays empty, so any role may dump and restore it.
CREATE TABLE _pg_margin.inbox (
    kind text, role text, caller text, queryid bigint, query text, statement jsonb, record bytea,
    CONSTRAINT only_from_superuser CHECK (current_setting('is_superuser')::boolean)) USING heap;
ALTER TABLE _pg_margin.inbox REPLICA IDENTITY FULL;

CREATE FUNCTION _pg_margin.receive() RETURNS trigger
AS 'MODULE_PATHNAME', 'pg_margin_receive' LANGUAGE C;
CREATE TRIGGER receive BEFORE INSERT ON _pg_margin.inbox
FOR EACH ROW EXECUTE FUNCTION _pg_margin.receive();
ALTER TABLE _pg_margin.inbox ENABLE ALWAYS TRIGGER receive;

-- It is not inlined, so the privilege is needed only if it is called. pg_dump
-- allows no view, and the library may be missing where it runs.
CREATE FUNCTION _pg_margin.dumped() RETURNS SETOF _pg_margin.inbox
AS 'SELECT kind, role, caller, queryid, query, statement, record FROM _pg_margin.mirror'
LANGUAGE sql VOLATILE;

SELECT pg_extension_config_dump('_pg_margin.inbox', $$
    UNION ALL SELECT * FROM _pg_margin.dumped()
    WHERE pg_catalog.has_table_privilege('_pg_margin.mirror', 'SELECT')$$);

CREATE VIEW pg_margin_mirror WITH (security_barrier) AS
SELECT kind, role, queryid, query, statement IS NOT NULL AS has_text, waiting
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
GRANT EXECUTE ON FUNCTION _pg_margin.dumped TO PUBLIC;
GRANT SELECT, INSERT ON _pg_margin.inbox TO PUBLIC;
GRANT SELECT ON pg_margin_mirror TO PUBLIC;
