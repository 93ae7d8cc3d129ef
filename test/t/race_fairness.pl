# What a race finds: the fastest plan, whichever ran first and however little each execution may spend.
use strict;
use warnings;

use Detour;
use MarginTest qw(WHOLE_RACES);
use Test::More;

my $node = start_detour_node('fairness', WHOLE_RACES, 'shared_buffers = 2MB');
my $query = newest();

# For depot 1 the planner is right. Until a set time every plan reads from disk and waits, as on a
# cold cache, so the default plan's first runs are slower than its rivals' later ones.
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE ballast WITH (fillfactor = 10) AS SELECT repeat('.', 500) FROM generate_series(1, 500);
SQL
my $cold = <<'SQL';
SELECT (SELECT count(*) FROM ballast), pg_sleep_until(warm)
FROM (SELECT statement_timestamp() + interval '1200 ms') AS cache (warm) WHERE clock_timestamp() < warm
SQL
routes($node, 'SET pg_margin.min_cost = 0;' . action(top_in_trial => $cold) . newest(1));
cmp_ok(status($node, 'trials'), '>', 3, 'a race is run on a cold cache');
is(verdict($node, 'count(*)'), 0, '... and no rival wins by running later');

# A win takes two runs of the rival and a longer one of the default plan, which 100 ms cannot hold.
forget($node);
my $small_budget = 'SET pg_margin.trial_budget = 100;'
  . action(rival_in_trial => 'SELECT work(1)', detour_in_trial => 'SELECT work(8)',
    detour_for_real => 'SELECT work(8)');
like(learn($node, $query, $small_budget), qr/F$/, 'a budget too small for one race still converges');
cmp_ok(status($node, 'races'), '>', 1, '... over several executions');

# No one rival of the default plan mends both halves.
forget($node);
$node->safe_psql('postgres', <<'SQL');
CREATE FUNCTION long_visit(id int) RETURNS boolean STABLE COST 0.001 LANGUAGE plpgsql
AS 'BEGIN RETURN (id <> 2500 OR work(15) > 0) AND visit(id); END'
SQL
my $twice = sprintf 'SELECT (%s), (%s)', $query, $query =~ s/WHERE visit/AS other WHERE long_visit/r;
like(learn($node, $twice), qr/F{5}$/, 'the search goes on from a winner');

done_testing();
