# A statement is tried only where a trial is harmless and tells something.
use strict;
use warnings;

use Detour;
use MarginTest qw(WHOLE_RACES);
use Test::More;

my $node = start_detour_node('eligibility', WHOLE_RACES, 'pg_margin.min_cost = 0');
my $query = newest();

$node->safe_psql(
    'postgres', <<'SQL');
CREATE TABLE journal (id int);
CREATE VIEW volatile_view AS SELECT * FROM parcels WHERE random() >= 0;
CREATE VIEW locking_view AS SELECT * FROM parcels FOR SHARE;
CREATE TABLE guarded (LIKE parcels INCLUDING INDEXES);
INSERT INTO guarded TABLE parcels;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY lottery ON guarded USING (random() >= 0);
CREATE ROLE alice;
GRANT SELECT ON guarded TO alice;
SQL

sub is_not_tried {
    my ($sql, $reason, $name) = @_;
    forget($node);
    $node->safe_psql('postgres', "$sql;\n" x 3);
    is(status($node, 'trials'), 0, "$name is not tried");
    return is(violation($node, 'outcome, reason'), "undecided|$reason", '... and the view says why');
}

like(learn($node, $query), qr/F$/, 'a plain SELECT is tried');

my ($volatile, $locks, $modifies) =
  map { "the statement $_" } 'calls a volatile function', 'locks rows', 'modifies data';
is_not_tried(newest('0 AND random() >= 0'), $volatile, 'a volatile function');
is_not_tried("SELECT ($query), (SELECT random())", $volatile, 'one in a subquery');
is_not_tried($query =~ s/parcels/volatile_view/r, $volatile, 'one that a view brings in');
is_not_tried('SET ROLE alice;' . $query =~ s/parcels/guarded/r, $volatile, 'one that a policy brings in');
is_not_tried($query =~ s/ORDER BY/ORDER BY random(),/r, $volatile, 'one that orders the rows');
is_not_tried($query =~ s/SELECT/SELECT DISTINCT random(),/r, $volatile, 'one that tells rows apart');
is_not_tried("INSERT INTO journal SELECT id FROM ($query) AS q WHERE random() < 0", $volatile, 'one that picks the rows to write');

my $off = 'SET pg_margin.steer_writes = off;';
is_not_tried("$off $query FOR UPDATE", $locks, 'under steer_writes = off, a row lock');
is_not_tried("$off WITH locked AS ($query FOR KEY SHARE) TABLE locked", $locks, 'one in a CTE');
is_not_tried($off . $query =~ s/parcels/locking_view/r, $locks, 'one that a view brings in');
is_not_tried("$off WITH noted AS (INSERT INTO journal VALUES (1)) $query", $modifies, 'a data-modifying CTE');
is_not_tried("$off INSERT INTO journal $query", $modifies, 'INSERT ... SELECT');
is($node->safe_psql('postgres', 'SELECT count(*) FROM journal'), 6, 'each of them wrote once');

is_not_tried("BEGIN ISOLATION LEVEL SERIALIZABLE; $query; COMMIT",
    'the transaction is serializable', 'a serializable transaction');
is_not_tried("EXPLAIN $query", 'plain EXPLAIN runs no trials', 'plain EXPLAIN');
is_not_tried("SET pg_margin.mode = observe; $query", 'observe mode runs no trials', 'observe mode');
is_not_tried("SET pg_margin.trial_budget = 0; $query", 'pg_margin.trial_budget is 0', 'a budget of 0');

SKIP: {
    skip 'file_fdw is not installed', 4
      unless $node->safe_psql('postgres', "SELECT 1 FROM pg_available_extensions WHERE name = 'file_fdw'");
    $node->safe_psql(
        'postgres', <<'SQL');
CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE TABLE archive (LIKE parcels) PARTITION BY RANGE (id);
CREATE FOREIGN TABLE archive_old PARTITION OF archive FOR VALUES FROM (MINVALUE) TO (0)
    SERVER files OPTIONS (filename '/dev/null');
CREATE TABLE archive_new PARTITION OF archive DEFAULT;
CREATE INDEX ON archive_new (depot);
CREATE VIEW foreign_view AS TABLE parcels UNION ALL TABLE archive_old;
SQL
    for my $relation (qw(archive foreign_view)) {
        forget($node);
        $node->safe_psql('postgres', join ';', ($query =~ s/parcels/$relation/r) x 3);
        is(status($node, 'checks, trials'), '0|0', "a foreign table in $relation is not planned again or tried");
        is(status($node, "skipped->'foreign_table'"), 3, '... and the status says why');
    }
}

$node->safe_psql(
    'postgres', <<"SQL");
CREATE FUNCTION parallel_newest(int) RETURNS int STABLE PARALLEL SAFE LANGUAGE plpgsql
AS \$\$ BEGIN RETURN ($query); END \$\$;
CREATE TABLE two_rows WITH (parallel_workers = 2) AS SELECT generate_series(1, 2) AS id;
ANALYZE two_rows;
SQL
forget($node);
my $plan = $node->safe_psql(
    'postgres', <<'SQL');
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET pg_margin.error_bound = 0;
SET pg_margin.learn_bound = off;
ALTER FUNCTION parallel_newest SET pg_margin.error_bound = 1;
EXPLAIN (ANALYZE) SELECT id FROM two_rows WHERE parallel_newest(id) = 1000;
SQL
like($plan, qr/Gather.*actual.*rows=2\b/, 'a function runs its statement in parallel mode');
is(status($node, 'trials'), 0, '... without a trial');

done_testing();
