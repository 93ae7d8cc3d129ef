# A statement that waits for another transaction's rows ends as on stock, whichever plan runs it:
# it rechecks them under READ COMMITTED, and fails at the higher levels.

setup
{
    SET client_min_messages = error;
    CREATE EXTENSION IF NOT EXISTS pg_margin;
    CREATE TABLE accounts (id int PRIMARY KEY, branch int NOT NULL, balance int NOT NULL);
    INSERT INTO accounts SELECT g, g % 100, 100 FROM generate_series(1, 1000) AS g;
    CREATE INDEX ON accounts (branch);
    CREATE TABLE bonuses (branch int PRIMARY KEY, amount int NOT NULL);
    INSERT INTO bonuses SELECT g, g FROM generate_series(1, 50) AS g;
    ANALYZE accounts, bonuses;

    CREATE TABLE statements (name text, query text);
    INSERT INTO statements VALUES
        ('update', 'UPDATE accounts a SET balance = balance + amount FROM bonuses b
                    WHERE b.branch = a.branch AND id <= 4'),
        ('delete', 'DELETE FROM accounts WHERE id <= 4 AND branch IN (SELECT branch FROM bonuses)'),
        ('merge', 'MERGE INTO accounts a USING (SELECT * FROM bonuses WHERE amount <= 4) b ON a.id = b.branch
                   WHEN MATCHED AND a.branch < 50 THEN UPDATE SET balance = balance + amount'),
        ('lock', 'SELECT FROM accounts a JOIN bonuses USING (branch) WHERE id <= 4 ORDER BY id FOR UPDATE OF a');
}

setup
{
    CREATE FUNCTION run(name text, OUT how text, OUT result text) LANGUAGE plpgsql AS $$
    DECLARE
        query text := (SELECT query FROM statements WHERE statements.name = run.name);
        rescues bigint := (SELECT rescues FROM pg_margin_status);
    BEGIN
        SET LOCAL pg_margin.mode = resolve;
        EXECUTE query;
        GET DIAGNOSTICS result = ROW_COUNT;
        SET LOCAL pg_margin.mode = off;
        how := CASE WHEN (SELECT s.rescues FROM pg_margin_status s) > rescues THEN 'rescued'
                    WHEN EXISTS (SELECT FROM pg_margin_verdicts WHERE state = 'pinned' AND calls > 0) THEN 'forced'
                    ELSE 'planned' END;
        result := result || ' rows: '
            || (SELECT string_agg(id || '=' || balance, ' ' ORDER BY id) FROM accounts WHERE id <= 5);
    END $$;
}

teardown
{
    DO $$ BEGIN PERFORM pg_margin_release(queryid) FROM pg_margin_verdicts; PERFORM pg_margin_reset(); END $$;
    DROP TABLE accounts, bonuses, statements;
    DROP FUNCTION run;
}

session writer
setup
{
    LOAD 'pg_margin';
    RESET ALL;
    SET client_min_messages = warning;
    SET pg_margin.mode = off;
    SET pg_margin.debug_page_time = 0.01;
    SET pg_margin.min_cost = 1000000;
    SET pg_margin.min_duration = '1h';
    SET pg_margin.rescue = off;
}
step force
{
    DO $$ BEGIN
        PERFORM pg_margin_force(query, (SELECT hint FROM pg_margin_explain(query) ORDER BY cost DESC LIMIT 1))
        FROM statements;
    END $$;
}
step rescue       { SET pg_margin.rescue = on; SET pg_margin.debug_rescue_at = 2; }
step committed    { BEGIN ISOLATION LEVEL READ COMMITTED; }
step repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step update       { SELECT * FROM run('update'); }
step delete       { SELECT * FROM run('delete'); }
step merge        { SELECT * FROM run('merge'); }
step lock         { SELECT * FROM run('lock'); }
teardown          { ROLLBACK; }

# Account 1 still qualifies, 2 no longer does, 3 is gone, and 4 is untouched.
session other
setup
{
    BEGIN;
    UPDATE accounts SET balance = 500 WHERE id = 1;
    UPDATE accounts SET branch = 99 WHERE id = 2;
    DELETE FROM accounts WHERE id = 3;
}
step commit   { COMMIT; }
step rollback { ROLLBACK; }

permutation committed update commit
permutation force committed update commit
permutation rescue committed update commit
permutation committed delete commit
permutation force committed delete commit
permutation rescue committed delete commit
permutation committed merge commit
permutation force committed merge commit
permutation rescue committed merge commit
permutation committed lock commit
permutation force committed lock commit
permutation rescue committed lock commit

permutation force repeatable update commit
permutation rescue repeatable update commit
permutation force repeatable lock commit
permutation rescue repeatable lock commit
permutation force repeatable update rollback
permutation rescue repeatable update rollback

permutation force serializable update commit
permutation rescue serializable update commit
permutation force serializable update rollback
permutation rescue serializable update rollback
