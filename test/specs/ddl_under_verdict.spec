# DDL in one connection reaches the steered plan that another has cached.

# The planner walks the primary key back through the other depots; the verdict goes straight to 0.
setup
{
    SET client_min_messages = error;
    CREATE EXTENSION IF NOT EXISTS pg_margin;
    CREATE TABLE scans (id int PRIMARY KEY, depot int NOT NULL, note text) PARTITION BY RANGE (id);
    CREATE TABLE old_scans PARTITION OF scans FOR VALUES FROM (1) TO (8001);
    CREATE TABLE new_scans PARTITION OF scans FOR VALUES FROM (8001) TO (30001);
    INSERT INTO scans
    SELECT g, CASE WHEN g <= 9000 THEN 0 ELSE 2 * (g % 60) - 59 END, rpad('scan', 40)
    FROM generate_series(1, 30000) AS g;
    CREATE INDEX by_depot ON scans (depot, id);
    ANALYZE scans;

    -- Dearer than it claims, so that the walk loses by far.
    CREATE FUNCTION is_valid(id int) RETURNS boolean STABLE COST 0.01 LANGUAGE plpgsql
        AS 'BEGIN RETURN id > 0; END';
    CREATE FUNCTION is_steered() RETURNS boolean LANGUAGE plpgsql AS $$
    DECLARE
        plan text;
    BEGIN
        EXECUTE 'EXPLAIN (FORMAT JSON) EXECUTE newest' INTO plan;
        RETURN plan ~ 'depot_id_idx';
    END $$;
}

teardown
{
    DROP TABLE IF EXISTS scans, new_scans;
    DROP FUNCTION is_steered, is_valid;
}

session reader
setup
{
    LOAD 'pg_margin';
    SET pg_margin.mode = resolve;
    SET pg_margin.rescue = off;
    SET pg_margin.learning_share = -1;
    SET pg_margin.debug_page_time = 0.01;
    SET pg_margin.min_cost = 0;
    SET pg_margin.error_bound = 1;
    SET pg_margin.io_error_bound = 1;
    PREPARE newest AS
    SELECT id, trim(note) FROM scans WHERE is_valid(id) AND depot = 0 ORDER BY id DESC LIMIT 2;
    DO $$ BEGIN PERFORM pg_margin_reset(); EXECUTE 'EXECUTE newest'; END $$;
}
step steered { SELECT is_steered(); }
step read    { EXECUTE newest; }
step stock   { SET pg_margin.mode = off; }
step begin   { BEGIN; }
step commit  { COMMIT; }
teardown     { DEALLOCATE newest; }

session admin
step admin_begin    { BEGIN; }
step admin_commit   { COMMIT; }
step admin_rollback { ROLLBACK; }
step drop_index     { DROP INDEX by_depot; }
step reindex        { REINDEX INDEX CONCURRENTLY by_depot; }
step alter_type     { ALTER TABLE scans ALTER depot TYPE bigint; }
step detach         { ALTER TABLE scans DETACH PARTITION new_scans; }
step detach_slowly  { ALTER TABLE scans DETACH PARTITION new_scans CONCURRENTLY; }
step drop_extension { DROP EXTENSION pg_margin; }

permutation steered stock steered
permutation steered admin_begin drop_index read admin_commit steered
permutation steered admin_begin drop_index read admin_rollback steered
permutation steered begin read reindex read commit read steered
permutation steered begin read alter_type commit read read
permutation steered admin_begin detach read admin_commit read
permutation steered begin read detach_slowly commit read
permutation steered drop_extension read steered read
