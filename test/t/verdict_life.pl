# A verdict is on probation, is confirmed, and goes when it no longer helps.
use strict;
use warnings;

use Detour;
use MarginTest qw(RACE_NOW);
use Test::More;

my $node = start_detour_node('life');
my $query = newest();

sub start_probation {
    forget($node);
    return routes($node, "$query;" x 2) eq 'SF' || die 'the race found no winner';
}

sub confirm {
    forget($node);
    return learn($node, $query);
}

start_probation();
is(verdict($node, 'state, calls'), 'probation|1', 'a winner starts on probation');
learn($node, $query);
is(verdict($node, 'state, winner_ms < default_ms, time_saved_ms > 0'), 'confirmed|t|t', 'real executions confirm it');

start_probation();
my $slow_winner = action(rival_for_real => 'SELECT work(8)');
my $no_other_race = 'SET pg_margin.trial_budget = 0;';
like(routes($node, $no_other_race . $slow_winner . "$query;" x 5),
    qr/^F{1,3}S+$/, 'a winner that is slower for real is dropped');
is(verdict($node, 'state, reason'), 'withdrawn|it ran slower than the plan it replaced', '... with the reason');
cmp_ok(routes($node, $slow_winner . "$query;" x 60) =~ tr/F//, '<=', 4,
    'it does not keep coming back, though it would win every trial');

confirm();
is(routes($node, $slow_winner . "$query; RESET test.rival_for_real;" . "$query;" x 3),
    'FFFF', 'one slow execution does not undo a confirmed verdict');
like(routes($node, $slow_winner . "$query;" x 6), qr/^F+S+$/, '... but several do');

# ExecutorEnd is not called for any of these.
my $cancel = 'SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(3600)';
my $caught = "DO \$\$ BEGIN PERFORM ($query); EXCEPTION WHEN division_by_zero THEN END \$\$";
for my $case (
    [ 'a cancel', action(rival_for_real => $cancel) . $query, 'suspended', 'was canceled or timed out' ],
    [ 'a timeout', action(rival_for_real => STALL) . "SET statement_timeout = 500; $query", 'withdrawn', 'was canceled or timed out' ],
    [ 'an error', action(rival_for_real => 'SELECT 1 / 0') . $query, 'suspended', 'raised an error' ])
{
    my ($name, $sql, $state, $reason) = @$case;
    confirm();
    errors_of($node, $sql);
    is(verdict($node, 'state, reason'), "$state|an execution $reason", "after $name a verdict is $state");
    is(routes($node, $query), 'S', '... and the next execution gets the default plan');
}

forget($node);
like(learn($node, $caught), qr/F$/, 'a statement in a block that catches errors has a verdict');
routes($node, action(rival_for_real => 'SELECT 1 / 0') . $caught);
is(verdict($node, 'state'), 'suspended', '... which a caught error suspends');

for my $case ([ 'is canceled', $cancel ], [ 'fails', 'SELECT 1 / 0' ]) {
    my ($name, $action) = @$case;
    forget($node);
    errors_of($node, action(detour_for_real => $action) . "$query;" x 8);
    ok(is_steered($node, $query), "a statement that always $name on its default plan is checked and mended");
}

confirm();
$node->safe_psql('postgres', 'ALTER TABLE parcels ADD weight int; ANALYZE parcels');
is(routes($node, $query), 'F', 'a verdict outlives DDL and ANALYZE that change nothing for it');

$node->safe_psql('postgres', 'DROP INDEX parcels_depot');
is(routes($node, "SET pg_margin.trial_budget = 0; $query"), 'S', 'without its index the statement runs on the default plan');
is(verdict($node, 'state, reason'), 'withdrawn|the schema or the data changed', '... and the verdict is withdrawn');
$node->safe_psql('postgres', 'CREATE INDEX parcels_depot ON parcels (depot)');
like(learn($node, $query), qr/F$/, 'a new index gets a new race');

# Depot 0 now has the newest parcels too, and the winner would pass parcel 2500.
$node->safe_psql('postgres', 'UPDATE parcels SET depot = 0; VACUUM FULL ANALYZE parcels');
routes($node, 'SET pg_margin.rescue = off;' . RACE_NOW . "$query;" x 5);
is(routes($node, $query), '', 'changed data gives the statement back to the planner');
is(verdict($node, 'state'), 'withdrawn', '... and withdraws the verdict');

done_testing();
