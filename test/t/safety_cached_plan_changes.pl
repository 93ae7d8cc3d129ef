# A cached plan that we made, or made again, meets DDL as stock's would.
use strict;
use warnings;

use Detour;
use MarginTest qw(WHOLE_RACES);
use Test::More;

my $node = start_detour_node('changes', WHOLE_RACES);
$node->safe_psql('postgres', <<'SQL');
CREATE FUNCTION inner_f() RETURNS int STABLE LANGUAGE sql RETURN 1;
CREATE FUNCTION outer_f() RETURNS int STABLE LANGUAGE sql AS 'SELECT inner_f()';
CREATE TABLE events (day int, kind int) PARTITION BY RANGE (day);
CREATE TABLE events_now PARTITION OF events FOR VALUES FROM (0) TO (100) PARTITION BY LIST (kind);
CREATE TABLE events_one PARTITION OF events_now FOR VALUES IN (1);
CREATE TABLE events_two (LIKE events);
INSERT INTO events VALUES (1, 1);
INSERT INTO events_two VALUES (1, 2);
-- Its lock on treadmill reads the invalidations that have come meanwhile.
CREATE FUNCTION await_flag() RETURNS void STABLE LANGUAGE plpgsql SET pg_margin.mode = off AS $$
BEGIN
    PERFORM FROM treadmill;
    WHILE to_regclass('flag_is_up') IS NULL LOOP PERFORM pg_sleep(0.01); END LOOP;
END $$;
SQL

# Makes the change during a trial of the second execution, and returns the third's result.
# The race fails, as a new verdict would have the plan made again anyway.
sub after_change_in_race {
    my ($column, $change) = @_;
    forget($node);
    my $session = $node->background_psql('postgres');
    my $statement = newest() =~ s/SELECT id/SELECT $column/r;
    $session->query(q{SET client_min_messages = warning;}
          . action(detour_for_real => 'SELECT work(400)', detour_in_trial => 'SELECT work(400)',
            rival_in_trial => 'SELECT await_flag()', goal_in_trial => 'SELECT 1 / 0')
          . "PREPARE p AS $statement; EXECUTE p");
    $session->query_until(qr/started/, "\\echo started\nEXECUTE p;\n");
    wait_for_sleep($node);
    $node->safe_psql('postgres', "BEGIN; $change; CREATE TABLE flag_is_up (); COMMIT");
    $session->query('');
    my $result = $session->query('EXECUTE p');
    $session->quit;
    $node->safe_psql('postgres', 'DROP TABLE flag_is_up');
    return $result;
}

is(after_change_in_race('outer_f()', 'CREATE OR REPLACE FUNCTION inner_f() RETURNS int STABLE LANGUAGE sql RETURN 2'),
    2, 'an inlined function that is replaced during a race is seen');
is(after_change_in_race('(SELECT count(*) FROM events)', 'ALTER TABLE events_now ATTACH PARTITION events_two FOR VALUES IN (2)'),
    2, '... and so is a partition that is attached further down');

# Stock's cached plan locks only the indexes that it uses.
$node->safe_psql('postgres', 'CREATE INDEX parcels_note ON parcels (note)');
for my $case ([ 'a generic plan with a verdict', '(int)', '$1', 'EXECUTE p(0);', 12 ],
    [ 'a cached plan that is due for its check', '', 0, 'EXECUTE p;', 0 ]) {
    my ($name, $types, $depot, $call, $calls_before) = @$case;
    forget($node);
    my $session = $node->background_psql('postgres', on_error_stop => 0);
    $session->query("SET client_min_messages = warning; SET lock_timeout = '5s'; PREPARE p $types AS "
          . newest($depot) . ';' . $call x $calls_before . "EXPLAIN $call");
    my $reindex = $node->background_psql('postgres');
    $reindex->query_safe('BEGIN; REINDEX INDEX parcels_note');
    is($session->query($call x 3) . $session->{stderr}, "1000\n1000\n1000", "$name does not wait for REINDEX");
    $reindex->quit;
    $session->quit;
}

# The relations that the last call leaves locked.
sub locks_after {
    my ($setup, $call) = @_;
    return (split /\n/, $node->safe_psql('postgres', <<"SQL"))[-1];
SET client_min_messages = warning; $setup BEGIN; $call
SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_locks JOIN pg_class c ON c.oid = relation
WHERE pid = pg_backend_pid() AND relname ~ '^parcels';
SQL
}

my $generic = 'PREPARE p (int) AS ' . newest('$1') . ';' . 'EXECUTE p(0);' x 12;
my $unsteered = "SET pg_margin.min_cost = 0; SET pg_margin.trial_budget = 0; $generic";
my $stock_locks = locks_after("SET pg_margin.mode = off; $generic", 'EXECUTE p(0);');
is($stock_locks, 'parcels parcels_pkey', "stock's generic plan locks the index that it uses");
forget($node);
is(locks_after($unsteered, 'EXECUTE p(0);'), $stock_locks, '... and so does one that is watched');
is(locks_after($unsteered, 'EXECUTE p(7);'), $stock_locks, '... or is checked for a new value');
forget($node);
is(locks_after('PREPARE p AS ' . newest() . '; EXPLAIN EXECUTE p;', 'EXECUTE p;'),
    $stock_locks, '... or a cached plan that turns out to be due for its check');
forget($node);
is(locks_after($generic, 'EXECUTE p(0);'), 'parcels parcels_depot', "a steered one locks its winner's");
is(locks_after($generic, 'SELECT FROM parcels WHERE note IS NULL; EXECUTE p(0);'),
    'parcels parcels_depot parcels_note parcels_pkey', '... and leaves the locks that the transaction had');

my $prepared = join '', map { "PREPARE p$_ (int) AS SELECT note FROM parcels WHERE depot = \$1 AND id < 3;" } 1 .. 300;
my $round = join '', map { "EXECUTE p$_(0);" } 1 .. 300;
forget($node);
learn($node, 'EXECUTE p(0)', 'PREPARE p (int) AS ' . newest('$1') . ';');
$node->safe_psql('postgres', 'SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts');
like(routes($node, 'SET pg_margin.min_cost = 0; SET pg_margin.trial_budget = 0; PREPARE p (int) AS ' . newest('$1') . ';'
          . 'EXECUTE p(0);' x 8 . $prepared . $round x 7 . 'EXECUTE p(0);' x 2),
    qr/^F{10}$/, 'a pin holds beyond 256 generic plans');
my $kept = q{SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'pg_margin statement';};
like($node->safe_psql('postgres', 'SET pg_margin.min_cost = 0;' . $prepared . $round x 7 . $kept . "DEALLOCATE ALL; $kept"),
    qr/\n300\n0\z/, 'each is kept for as long as its plan is');

done_testing();
