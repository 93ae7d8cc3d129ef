# A verdict holds for the planner settings, role, database and tables that it was measured with.
use strict;
use warnings;

use Detour;
use Test::More;

my $node = start_detour_node('scope');
my $query = newest();

$node->safe_psql('postgres', 'CREATE ROLE alice; CREATE ROLE bob');
learn($node, $query);
ok(is_steered($node, $query), 'a verdict steers its statement');
ok(is_steered($node, $query, "SET application_name = 'other'; SET lock_timeout = '1h';"),
    '... under settings that the planner does not read');
for my $setting ('random_page_cost = 3.9', "work_mem = '5MB'", 'enable_hashjoin = off') {
    ok(!is_steered($node, $query, "SET $setting;"), "... but not with $setting");
}

is(routes($node, 'SET enable_sort = off;' . "$query;" x 6), 'S' x 6, 'no verdict or race overrides enable_sort = off');
is(routes($node, "/*+ IndexScan(parcels parcels_pkey) */ $query;" x 6), 'S' x 6, '... or a hint');
is(routes($node, $query), 'F', 'the verdict is still there for its own settings');

ok(!is_steered($node, $query, 'SET ROLE alice;'), "it does not steer another role's plans");
forget($node);
learn($node, $query, 'SET ROLE alice;');
is(routes($node, "PREPARE p AS $query; SET ROLE alice; EXECUTE p; SET ROLE bob; EXECUTE p;"),
    'FS', '... even through a plan cached in the same connection');
errors_of($node, 'SET ROLE bob;' . action(rival_for_real => 'SELECT 1 / 0') . "$query;" x 8);
is(routes($node, "SET ROLE alice; $query"), 'F', "one role's failures do not undo another's verdict");

sub texts_seen_by {
    my $role = shift;
    return $node->safe_psql('postgres', <<"SQL");
SET ROLE $role;
SELECT num_nonnulls(v.queryid, v.query, v.difference, v.plan, v.rival_plan, w.query, w.difference, w.hint)
FROM pg_margin_violations AS v JOIN pg_margin_verdicts AS w USING (userid) WHERE userid = 'alice'::regrole
SQL
}
is(texts_seen_by('alice'), 8, 'a role reads its own statements and plans');
is(texts_seen_by('bob'), 0, '... another role does not');
is(texts_seen_by('pg_read_all_stats'), 8, '... and pg_read_all_stats does');

# The copy has the same OIDs, and so the same query ids.
forget($node);
learn($node, $query);
$node->safe_psql('template1', 'CREATE DATABASE copy TEMPLATE postgres');
unlike($node->safe_psql('copy', "EXPLAIN $query"), qr/parcels_depot/, 'it does not steer another database');

# From 18 on the query id goes by name.
$node->safe_psql('postgres', <<'SQL');
CREATE SCHEMA tenant;
CREATE TABLE tenant.parcels (id int PRIMARY KEY, depot int NOT NULL, note text NOT NULL);
INSERT INTO tenant.parcels TABLE public.parcels;
CREATE INDEX parcels_depot ON tenant.parcels (depot);
ANALYZE tenant.parcels;
SQL
ok(!is_steered($node, $query, 'SET search_path = tenant, public;'), '... or a table of the same name');

done_testing();
