-- Starts every regression file, so that each also runs alone, with the library preloaded or not.
SET client_min_messages = error;
LOAD 'pg_margin';
CREATE SCHEMA margin_test;
SET search_path = margin_test;
CREATE EXTENSION pg_margin;
RESET client_min_messages;

-- Check everything, against fixed bounds.
SET pg_margin.mode = observe;
SET pg_margin.min_cost = 0;
SET pg_margin.learn_bound = off;
SET pg_margin.on_violation = ignore;
-- No result may depend on how busy the machine is.
SET pg_margin.debug_page_time = 0.01;
SET pg_margin.rescue = off;
SET pg_margin.learning_share = -1;
SET pg_margin.search_budget = '5min';
SET pg_margin.trial_budget = '5min';

-- A preloaded store also holds other databases' statements.
SELECT oid AS dbid FROM pg_database WHERE datname = current_database() \gset
CREATE VIEW violations AS SELECT * FROM pg_margin_violations WHERE dbid = :dbid;
CREATE VIEW decisions AS SELECT * FROM pg_margin_decisions WHERE dbid = :dbid;
CREATE VIEW verdicts AS SELECT * FROM pg_margin_verdicts WHERE dbid = :dbid;
CREATE PROCEDURE forget() BEGIN ATOMIC SELECT pg_margin_reset(dbid => :dbid); END;

CREATE PROCEDURE run(query text, times int DEFAULT 1) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..times LOOP
        EXECUTE query;
    END LOOP;
END $$;

CREATE PROCEDURE race(query text) LANGUAGE plpgsql AS $$
BEGIN
    CALL forget();
    CALL run(query, 4);
END $$;

CREATE FUNCTION explain_text(query text, options text DEFAULT 'COSTS OFF') RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    line text;
    lines text[];
BEGIN
    FOR line IN EXECUTE format('EXPLAIN (%s) %s', options, query) LOOP
        lines := lines || line;
    END LOOP;
    RETURN array_to_string(lines, E'\n');
END $$;

-- Costs, times and ids differ between versions and runs.
CREATE FUNCTION masked(text) RETURNS text
RETURN regexp_replace($1, '-?\m\d+(\.\d+)?\M', 'N', 'g');

-- Every table is small enough for ANALYZE to read it whole, so estimates are repeatable.

-- An exact tie: the two indexes are alike, and :tie can use either.
CREATE TABLE twins (id int PRIMARY KEY, a int, b int, note text) WITH (autovacuum_enabled = off);
INSERT INTO twins SELECT g, g, g, repeat('.', 50) FROM generate_series(1, 5000) AS g;
CREATE INDEX twins_a ON twins (a);
CREATE INDEX twins_b ON twins (b);
\set tie 'SELECT id FROM twins WHERE a = 7 AND b = 7'

-- A misestimate: depot 0's parcels are the oldest, and for :trap the planner walks backward
-- through all the others'.
CREATE TABLE parcels (id int PRIMARY KEY, depot int, note text) WITH (autovacuum_enabled = off);
INSERT INTO parcels
SELECT g, CASE WHEN g <= 9000 THEN 0 ELSE 2 * (g % 60) - 59 END, repeat('.', 40)
FROM generate_series(1, 30000) AS g;
CREATE INDEX parcels_depot_id ON parcels (depot, id);
\set trap 'SELECT id, note FROM parcels WHERE depot = 0 ORDER BY id DESC LIMIT 5'

CREATE TABLE unindexed WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 100) AS id;

ANALYZE twins, parcels, unindexed;
CALL forget();
\set ECHO all
