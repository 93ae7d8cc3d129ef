# Eight workers hold jobs of one queue at once: the odd ones run on a forced rival, and the even ones
# are rescued. Each gets the next free job, and one that is given back is taken again.

setup
{
    SET client_min_messages = error;
    CREATE EXTENSION IF NOT EXISTS pg_margin;
    CREATE TABLE jobs (id int PRIMARY KEY, queue int NOT NULL, takers int[]);
    INSERT INTO jobs SELECT g, CASE WHEN g <= 10 THEN 0 ELSE g END FROM generate_series(1, 500) AS g;
    CREATE INDEX ON jobs (queue);
    ANALYZE jobs;

    CREATE FUNCTION dequeue(forced boolean) RETURNS text IMMUTABLE LANGUAGE sql
    RETURN $$UPDATE jobs SET takers = takers || current_setting('test.worker')::int
             WHERE id = (SELECT id FROM jobs j WHERE queue = 0 AND takers IS NULL
                         ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)$$
        || CASE WHEN forced THEN ' RETURNING id' ELSE '' END;
    CREATE PROCEDURE take(worker int) LANGUAGE plpgsql AS $$
    DECLARE
        query text := dequeue(worker % 2 = 1);
    BEGIN
        PERFORM set_config('test.worker', worker::text, true);
        SET LOCAL pg_margin.debug_page_time = 0.01;
        SET LOCAL pg_margin.debug_rescue_at = 2;
        SET LOCAL pg_margin.min_duration = '1h';
        SET LOCAL pg_margin.mode = resolve;
        EXECUTE query;
        SET LOCAL pg_margin.mode = off;
    END $$;
}

setup
{
    DO $$ BEGIN
        PERFORM pg_margin_reset();
        PERFORM pg_margin_force(dequeue(true), hint)
        FROM (SELECT hint FROM pg_margin_explain(dequeue(true)) ORDER BY cost DESC LIMIT 1) dearest;
    END $$;
}

teardown
{
    DO $$ BEGIN PERFORM pg_margin_release(queryid) FROM pg_margin_verdicts; PERFORM pg_margin_reset(); END $$;
    DROP TABLE jobs;
    DROP ROUTINE take, dequeue;
}

session worker1
setup { BEGIN; }
step take1 { CALL take(1); }
step commit1 { COMMIT; }

session worker2
setup { BEGIN; }
step take2 { CALL take(2); }
step rollback2 { ROLLBACK; }

session worker3
setup { BEGIN; }
step take3 { CALL take(3); }
step rollback3 { ROLLBACK; }

session worker4
setup { BEGIN; }
step take4 { CALL take(4); }
step commit4 { COMMIT; }

session worker5
setup { BEGIN; }
step take5 { CALL take(5); }
step commit5 { COMMIT; }

session worker6
setup { BEGIN; }
step take6 { CALL take(6); }
step commit6 { COMMIT; }

session worker7
setup { BEGIN; }
step take7 { CALL take(7); }
step commit7 { COMMIT; }

session worker8
setup { BEGIN; }
step take8 { CALL take(8); }
step commit8 { COMMIT; }

session observer
step jobs { SELECT id, takers FROM jobs WHERE queue = 0 ORDER BY id; }
step how
{
    SELECT (SELECT sum(calls) FROM pg_margin_verdicts WHERE state = 'pinned') AS forced,
           rescues > 0 AS rescued FROM pg_margin_status;
}

permutation
    take1 take2 take3 take4 take5 take6 take7 take8
    rollback2 take8 commit1 rollback3 take7 take6 take5 take4
    commit4 commit5 commit6 commit7 commit8 jobs how
