\echo Use "ALTER EXTENSION pg_margin UPDATE" to load this file. \quit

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
