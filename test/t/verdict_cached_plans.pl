# Verdicts reach generic and cached plans, and tip neither the plan cache's choice nor JIT.
use strict;
use warnings;

use Detour;
use Test::More;

my $node = start_detour_node('cached');
my $query = newest();

sub twenty_executions {
    my ($setup, $statement) = @_;
    my (undef, $output, $notices) = $node->psql(
        'postgres',
        "$setup PREPARE p (int) AS $statement;" . "EXECUTE p(0);\n" x 20
          . 'SELECT custom_plans, generic_plans FROM pg_prepared_statements',
        on_error_die => 1);
    return (to_routes($notices), (split /\n/, $output)[-1]);
}

# The winner costs more than the generic plan, which is the slow one in both statements.
for my $case (
    [ 'goes generic', newest('$1'), '5|15' ],
    [ 'stays custom', "$query + \$1", '20|0' ])
{
    my ($name, $statement, $stock_counts) = @$case;
    forget($node);
    is((twenty_executions('SET pg_margin.mode = off;', $statement))[1], $stock_counts, "a statement that $name");

    my ($routes, $counts) = twenty_executions('', $statement);
    like($routes, qr/^S{1,5}F+$/, '... has the winner in executions 6 to 20');
    is($counts, $stock_counts, '... and as many generic plans as without us');
    is((twenty_executions('', $statement))[0], 'F' x 20, '... and has it throughout in the next connection');
}

my $prepare = 'PREPARE p (int) AS ' . newest('$1') . ';';
forget($node);
like(routes($node, $prepare . 'EXECUTE p(1);' x 8 . 'EXECUTE p(0);' x 12),
    qr/^S+F{5,}$/, 'a value that is first seen on the generic plan is mended');

forget($node);
is(routes($node, "SET plan_cache_mode = force_generic_plan; $prepare" . 'EXECUTE p(0);' x 4),
    'SSSS', 'a forced generic plan stays');
is(status($node, 'trials'), 0, '... untried');
is(violation($node, 'reason'), 'a generic plan has no parameter values to try', '... and flagged');

forget($node);
like(routes($node, "PREPARE p AS $query;" . 'EXECUTE p;' x 12),
    qr/^S+F{5,}$/, 'a plan that was cached before it ran long is checked');

# This connection runs no trials, so it can only take up what others find.
forget($node);
my $session = $node->background_psql('postgres');
$session->query_safe("SET pg_margin.trial_budget = 0; PREPARE p AS $query");

sub cached_route {
    $session->{stderr} = '';
    $session->query((shift // '') . 'EXECUTE p');
    return to_routes($session->{stderr});
}
cached_route() for 1 .. 3;
is(cached_route(), 'S', 'a connection has the default plan cached');

my $elsewhere = "PREPARE p AS $query;";
learn($node, 'EXECUTE p', $elsewhere);
is(cached_route(), 'F', "another connection's verdict replaces it");
is(cached_route('SET pg_margin.mode = observe;'), 'S', 'observe drops the cached winner');
is(cached_route('SET pg_margin.mode = resolve;'), 'F', 'resolve brings it back');
is(cached_route('SET pg_margin.mode = off;'), 'S', 'off drops it too');
is(cached_route('SET pg_margin.mode = resolve;'), 'F', 'resolve brings it back again');
errors_of($node, $elsewhere . action(rival_for_real => 'SELECT 1 / 0') . 'EXECUTE p');
is(cached_route(), 'S', 'a suspension elsewhere drops it');
forget($node);
learn($node, 'EXECUTE p', $elsewhere);
is(cached_route(), 'F', 'a new verdict replaces it');
forget($node);
is(cached_route(), 'S', 'a reset drops it');
$session->quit;

SKIP: {
    my $jit = 'SET jit = on; SET jit_above_cost = 10;';
    skip 'JIT is not available', 3 unless $node->safe_psql('postgres', "$jit SELECT pg_jit_available()") eq 't';

    # Only the statement is to be compiled, and not the work inside it.
    $node->safe_psql('postgres', 'ALTER FUNCTION work SET jit = off');
    forget($node);
    learn($node, $query, $jit);
    like($node->safe_psql('postgres', "$jit EXPLAIN " . $query =~ s/BY id/BY id + 0/r),
        qr/parcels_depot.*JIT/s, "the winner's cost is over the JIT threshold");
    my $plan = $node->safe_psql('postgres', "$jit EXPLAIN $query");
    like($plan, qr/parcels_depot/, 'as a verdict it runs');
    unlike($plan, qr/JIT/, '... without JIT, like the plan that it replaces');
}

done_testing();
