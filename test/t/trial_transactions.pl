# Trials inside cursors, savepoints, procedures, functions and triggers disturb none of them.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_trap_node('transactions', WHOLE_RACES, 'max_prepared_transactions = 1');
my $query = trap_query();
my $ids = "SELECT string_agg(id::text, ' ') FROM ($query) AS newest";

$node->safe_psql(
    'postgres', qq{
    CREATE TABLE answers (ids text);
    CREATE FUNCTION newest(d int) RETURNS text STABLE LANGUAGE plpgsql AS \$\$
    BEGIN
        RETURN (SELECT string_agg(id::text, ' ') FROM (${\ trap_query('d')}) AS newest);
    END \$\$;
    CREATE FUNCTION newest_in_sql(d int) RETURNS SETOF int LANGUAGE sql
        AS 'SELECT id FROM scans WHERE depot = d ORDER BY id DESC LIMIT 5';
    CREATE FUNCTION note_answer() RETURNS trigger LANGUAGE plpgsql AS \$\$
    BEGIN
        INSERT INTO answers VALUES (newest(NEW.depot));
        RETURN NEW;
    END \$\$;
    CREATE TABLE visits (depot int)});

# Each script leaves its results in answers. Returns the number of trials that it ran.
sub answers_are_right {
    my ($name, $count, $script) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    $node->safe_psql('postgres', 'TRUNCATE answers; SELECT pg_margin_reset()');
    my $err = error_of($node, RACE_ALL . $script);
    is($err . $node->safe_psql('postgres', 'SELECT ids, count(*) FROM answers GROUP BY ids'),
        trap_ids() . "|$count", $name);
    return status($node, 'trials');
}

sub raced { return cmp_ok(answers_are_right(@_), '>', 0, '... with trials'); }

raced(
    'a cursor scrolls, and outlives its transaction', 1, qq{
    BEGIN;
    DECLARE c SCROLL CURSOR WITH HOLD FOR $ids;
    FETCH c; COMMIT; FETCH FIRST FROM c \\gset
    INSERT INTO answers VALUES (:'string_agg');});

raced(
    'an open cursor keeps its place while other statements race', 1, qq{
    DO \$\$
    DECLARE
        scan record;
        seen text[];
    BEGIN
        FOR scan IN $query LOOP
            seen := seen || scan.id::text;
            PERFORM newest(0);
        END LOOP;
        INSERT INTO answers VALUES (array_to_string(seen, ' '));
    END \$\$});

raced(
    'savepoints keep and drop the right writes', 2, q{
    BEGIN;
    INSERT INTO answers VALUES (newest(0));
    SAVEPOINT a;
    INSERT INTO answers VALUES (newest(1));
    SAVEPOINT b;
    SELECT newest(3);
    ROLLBACK TO a;
    INSERT INTO answers VALUES (newest(0));
    COMMIT;});

raced(
    'a transaction that raced can be prepared', 1, q{
    BEGIN; INSERT INTO answers VALUES (newest(0)); PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'});

raced(
    'a procedure commits and rolls back between races, inside a loop over a cursor', 6, q{
    CREATE PROCEDURE work() LANGUAGE plpgsql AS $$
    DECLARE
        step int;
    BEGIN
        FOR step IN SELECT id FROM scans WHERE depot = 0 ORDER BY id LIMIT 12 LOOP
            INSERT INTO answers VALUES (newest(0));
            IF step % 2 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
            IF step % 5 = 0 THEN PERFORM pg_margin_reset(queryid => queryid) FROM pg_margin_decisions; END IF;
        END LOOP;
    END $$;
    CALL work()});

raced(
    'functions nest, recurse and catch errors, past the switch to generic plans', 12, q{
    CREATE FUNCTION descend(depth int) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        IF depth = 0 THEN RETURN newest(0); END IF;
        PERFORM newest(0), 1 / (depth % 2);
        RETURN descend(depth - 1);
    EXCEPTION WHEN division_by_zero THEN
        RETURN descend(depth - 1);
    END $$;
    INSERT INTO answers SELECT descend(g) FROM generate_series(1, 12) AS g});

raced(
    'a statement that is being tried calls a function with a tie of its own', 3,
    "SELECT newest(depot) FROM scans WHERE depot = 0 AND newest(0) <> '' ORDER BY id DESC LIMIT 1 \\gset
     INSERT INTO answers VALUES (:'newest');\n" x 3);

answers_are_right(
    'an SQL function returns its rows one at a time', 12,
    q{INSERT INTO answers SELECT string_agg(id::text, ' ') FROM (SELECT newest_in_sql(0)) AS f (id);} x 12);

my %triggers = (
    'a BEFORE trigger' => 'TRIGGER t BEFORE INSERT ON visits',
    'an AFTER trigger' => 'TRIGGER t AFTER INSERT ON visits',
    'a trigger deferred to the commit' => 'CONSTRAINT TRIGGER t AFTER INSERT ON visits INITIALLY DEFERRED');
for my $name (sort keys %triggers) {
    raced(
        "$name fires once a row", 9, qq{
        CREATE $triggers{$name} FOR EACH ROW EXECUTE FUNCTION note_answer();
        BEGIN; SAVEPOINT a; INSERT INTO visits SELECT 0 FROM generate_series(1, 8); COMMIT;
        COPY visits FROM STDIN;\n0\n\\.
        DROP TRIGGER t ON visits});
}

answers_are_right(
    'a trigger joins its transition table', 8, q{
    CREATE FUNCTION note_answers() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        found_ids text;
    BEGIN
        SELECT string_agg(id::text, ' ') INTO found_ids
        FROM (SELECT id FROM scans JOIN added USING (depot) ORDER BY id DESC LIMIT 5) AS newest;
        INSERT INTO answers VALUES (found_ids);
        RETURN NULL;
    END $$;
    CREATE TRIGGER t AFTER INSERT ON visits REFERENCING NEW TABLE AS added
        EXECUTE FUNCTION note_answers();} . 'INSERT INTO visits VALUES (0);' x 8);

$node->safe_psql('postgres', 'SELECT pg_margin_reset()');
is( output_of($node, RACE_ALL . "BEGIN; $ids; SELECT pg_current_xact_id_if_assigned() IS NULL"),
    trap_ids() . "\nt", 'a race takes no transaction id');

# A function that is not read-only takes a new snapshot for each statement, but plans before it does.
$node->safe_psql(
    'postgres', q{
    CREATE TABLE flags (id int);
    CREATE FUNCTION flag_is_up(id int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
    BEGIN
        RETURN 1 / (SELECT count(*) FROM flags) > 0;
    END $$;
    SELECT pg_margin_reset()});
$node->safe_psql('postgres',
    RACE_ALL . 'DO $$ BEGIN INSERT INTO flags VALUES (1); EXECUTE $q$' . trap_query_with('flag_is_up(id)') . '$q$; END $$');
unlike($node->safe_psql('postgres', 'SELECT reason FROM pg_margin_violations'),
    qr/failed in its trial/, 'a trial sees what its function has written');
log_is_clean($node);

done_testing;
