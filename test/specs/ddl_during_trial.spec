# While one connection is inside a trial, others read, write and change the schema.

# A trial is read-only, and waits here for as long as the gate is locked. It would not without
# lock_timeout = 0.
setup
{
    SET client_min_messages = error;
    CREATE EXTENSION IF NOT EXISTS pg_margin;
    CREATE TABLE gate ();
    CREATE TABLE scans (id int PRIMARY KEY, depot int NOT NULL, note text);
    INSERT INTO scans SELECT g, (g > 300)::int FROM generate_series(1, 1000) AS g;
    CREATE INDEX by_depot ON scans (depot, id);
    ANALYZE scans;

    CREATE FUNCTION pass_gate(id int) RETURNS boolean STABLE LANGUAGE plpgsql SET lock_timeout = 0 AS $$
    BEGIN
        IF current_setting('transaction_read_only')::boolean THEN PERFORM FROM gate; END IF;
        RETURN true;
    END $$;
    CREATE VIEW newest AS
    SELECT id, note FROM scans WHERE depot = 0 AND pass_gate(id) ORDER BY id DESC LIMIT 2;
}

teardown
{
    DROP VIEW newest;
    DROP TABLE scans, gate;
    DROP FUNCTION pass_gate;
}

session keeper
setup     { BEGIN; LOCK gate; }
step open { COMMIT; }

session racer
setup
{
    LOAD 'pg_margin';
    SET pg_margin.mode = resolve;
    SET pg_margin.rescue = off;
    SET pg_margin.learning_share = -1;
    SET pg_margin.min_cost = 0;
    SET pg_margin.error_bound = 1;
    SET pg_margin.io_error_bound = 1;
    SET pg_margin.trial_budget = '5min';
    SET pg_margin.search_budget = '5min';
}
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step race       { SELECT id FROM newest; }
step commit     { COMMIT; }

session other
setup
{
    LOAD 'pg_margin';
    SET pg_margin.mode = resolve;
    SET pg_margin.rescue = off;
    SET pg_margin.learning_share = -1;
    SET pg_margin.min_cost = 0;
    SET pg_margin.error_bound = 1;
    SET pg_margin.io_error_bound = 1;
}
step same_query        { SELECT id FROM newest; }
step write             { DELETE FROM scans WHERE id = 300; }
step reset             { SELECT FROM pg_margin_reset(); }
step drop_index        { DROP INDEX by_depot; }
step drop_index_slowly { DROP INDEX CONCURRENTLY by_depot; }
step reindex           { REINDEX INDEX CONCURRENTLY by_depot; }
step drop_extension    { DROP EXTENSION pg_margin; }

permutation race same_query open
permutation repeatable race write open commit
permutation race reset open
permutation race drop_index(race) open same_query
permutation race drop_index_slowly(race) open same_query
permutation race reindex(race) open same_query
permutation race drop_extension open same_query
