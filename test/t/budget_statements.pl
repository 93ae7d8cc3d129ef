# The budgets bound a whole top-level statement, and no execution's work grows with a parameter.
use strict;
use warnings;

use Detour;
use MarginFaults qw(cap_memory skipped);
use MarginTest qw(WHOLE_RACES);
use Test::More;

my $node = start_detour_node('budgets', WHOLE_RACES);
my $body = join '', map { newest() =~ s/SELECT id/'PERFORM id' . ', id' x $_/er . ';' } 1 .. 10;
$node->safe_psql('postgres', "CREATE FUNCTION ten() RETURNS void LANGUAGE plpgsql AS \$\$ BEGIN $body END \$\$");

# On the tests' clock, trials take exactly what they are charged.
sub most_in_one_call {
    my ($setup, $column) = @_;
    forget($node);
    my @totals = grep { /\d/ } split /\n/,
      $node->safe_psql('postgres', $setup . "SELECT ten(); SELECT $column FROM pg_margin_status;" x 24);
    my @steps = sort { $b <=> $a } map { $totals[$_] - $totals[ $_ - 1 ] } 1 .. $#totals;
    return $steps[0];
}

my $race_ms = do { learn($node, newest()); status($node, 'trial_ms') };
my $budget = int(3 * $race_ms + 1);
cmp_ok(most_in_one_call("SET pg_margin.trial_budget = $budget;", 'trial_ms'),
    '<=', $budget, "ten inner statements share one call's trial_budget");
is(verdict($node, 'count(*)'), 10, '... and each gets its verdict in a later call');
cmp_ok(skipped($node, 'budget_spent'), '>', 0, '... which pg_margin_status accounts for');

$node->safe_psql('postgres', <<'SQL');
CREATE FUNCTION find(blob bytea) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT count(*) FROM parcels WHERE depot = 0 AND id < 5 AND convert_to(note, 'UTF8') <> blob);
END $$;
CREATE FUNCTION grow(size int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids int[] := array_fill(1, ARRAY[size]);
BEGIN
    FOR i IN 1..50 LOOP
        ids[i] := i;
        PERFORM FROM parcels WHERE depot = 0 AND id < ids[1] + 3;
    END LOOP;
END $$;
SQL

forget($node);
my $session = $node->background_psql('postgres');
$session->query_safe(q{SET pg_margin.mode = observe; SET pg_margin.min_cost = 0; SELECT find('')});
SKIP: {
    skip 'memory cannot be capped', 2 unless cap_memory($session->query_safe('SELECT pg_backend_pid()'), 120);
    is($session->query_safe(q{SELECT find(repeat('x', 20000000)::bytea)}), 4, 'a 20 MB argument fits where it does on stock');
    is(skipped($node, 'statement_too_large'), 1, '... as its statement is left alone');
}
$session->quit;

for my $case ([ 100, '>', 'a small array is told apart by its values' ], [ 50000, '<=', 'a large one goes by its size' ]) {
    my ($size, $relation, $name) = @$case;
    forget($node);
    $node->safe_psql('postgres', "SET pg_margin.min_cost = 0; SELECT grow($size)");
    cmp_ok(status($node, 'variants'), $relation, 2, $name);
}

done_testing();
