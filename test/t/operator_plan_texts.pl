# A violation shows its plans, also where starting them takes more than a trial has.
use strict;
use warnings;

use Detour;
use Test::More;

my $node = start_detour_node('plan_texts', 'pg_margin.mode = observe', 'pg_margin.min_cost = 0');

$node->safe_psql(
    'postgres', <<'SQL');
CREATE TABLE picks (number serial, id int);
CREATE TABLE shelves (id int, depot int) PARTITION BY LIST (depot);
CREATE TABLE shelf_0 PARTITION OF shelves FOR VALUES IN (0);
CREATE TABLE shelf_1 PARTITION OF shelves FOR VALUES IN (1);
CREATE INDEX ON shelves (id);
INSERT INTO shelves SELECT id, depot FROM parcels;
ANALYZE shelves;

CREATE FUNCTION locking_zero() RETURNS int STABLE LANGUAGE plpgsql
AS 'BEGIN PERFORM pg_advisory_lock(1); RETURN 0; END';

CREATE TABLE arrivals (id int);
CREATE FUNCTION match_arrivals() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN PERFORM FROM parcels JOIN arrived USING (id); RETURN NULL; END';
CREATE TRIGGER match AFTER INSERT ON arrivals REFERENCING NEW TABLE AS arrived
    EXECUTE FUNCTION match_arrivals();
SQL

sub plans_after {
    my ($sql) = @_;
    forget($node);
    $node->safe_psql('postgres', $sql);
    return violation($node, 'plan, rival_plan');
}

like(plans_after('INSERT INTO picks (id) SELECT id FROM parcels WHERE id < 5'),
    qr/^Insert on picks.*\|Insert on picks/s, 'an insert with a serial column');
is($node->safe_psql('postgres', 'SELECT last_value FROM picks_number_seq'), 4, '... whose sequence only it advances');

my $generic = 'SET plan_cache_mode = force_generic_plan; PREPARE p (int) AS';
my $pruned = 'SELECT id FROM shelves WHERE depot = $1 AND id < 5';
like(plans_after("$generic $pruned; EXECUTE p (0)"),
    qr/shelf_0.*shelf_1.*\|.*shelf_0.*shelf_1/s, 'a generic plan that prunes partitions');
like(plans_after("$generic SELECT ($pruned ORDER BY id LIMIT 1); EXECUTE p (0)"),
    qr/shelf_0.*shelf_1.*\|.*shelf_0.*shelf_1/s, '... in a subquery');

like(plans_after('INSERT INTO arrivals VALUES (1)'),
    qr/Named Tuplestore Scan.*\|.*Named Tuplestore Scan/s, 'a statement on a transition table');

# Pruning would call the function.
my $locks = 'INSERT INTO picks (id) SELECT id FROM shelves WHERE depot = locking_zero() AND id < 5;'
  . 'SELECT count(*) FILTER (WHERE pg_advisory_unlock(1)) FROM generate_series(1, 100)';
is( $node->safe_psql('postgres', "SET client_min_messages = error; $locks"),
    $node->safe_psql('postgres', "SET client_min_messages = error; SET pg_margin.mode = off; $locks"),
    'printing a plan calls no volatile function');

done_testing();
