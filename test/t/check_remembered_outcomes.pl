# A known statement is planned once, with no search, and its outcome is checked again with back-off.
use strict;
use warnings;

use Detour;
use MarginTest qw(RACE_NOW);
use Test::More;

my $node = start_detour_node('remembered', 'pg_margin.min_cost = 0');

# The planner evaluates it each time that it plans the statement.
$node->safe_psql(
    'postgres', <<'SQL');
CREATE FUNCTION planned() RETURNS boolean IMMUTABLE LANGUAGE plpgsql
AS $$ BEGIN RAISE NOTICE 'planned'; RETURN true; END $$;
CREATE TABLE unindexed AS SELECT 1 AS id;
SQL

my $observe = 'SET pg_margin.mode = observe; SET pg_margin.learn_bound = off;';
for my $case (
    [ 'only', $observe, 'SELECT FROM unindexed WHERE planned()' ],
    [ 'clear', "$observe SET pg_margin.error_bound = 0.05;", newest('1 AND planned()') ],
    [ 'tiebreak', "$observe SET pg_margin.io_error_bound = 0.5;", newest('1 AND planned()') ],
    [ 'undecided', $observe, newest('1 AND planned()') ],
    [ 'measured', '', newest('0 AND planned()') ])
{
    my ($outcome, $setup, $query) = @$case;
    forget($node);
    $outcome eq 'measured' ? learn($node, $query) : routes($node, $setup . $query);
    is($node->safe_psql('postgres', 'SELECT outcome FROM pg_margin_decisions'), $outcome, "$outcome is remembered");

    my $checks = status($node, 'checks');
    my (undef, undef, $notices) = $node->psql('postgres', $setup . "$query;" x 10);
    is(scalar(() = $notices =~ /planned/g), $outcome eq 'measured' ? 20 : 10,
        '... each execution is planned once, and once more for a winner that may fail');
    is(status($node, 'checks'), $checks, '... with no search');
}

forget($node);
my $query = newest();
is(routes($node, 'SET pg_margin.trial_budget = 0;' . "$query;" x 4), 'SSSS', 'a cached refusal changes no plan');
like(learn($node, $query, RACE_NOW), qr/F$/, '... and does not stand in the way once trials are allowed');

# The executions take far longer than the search, so checks are soon due.
sub checks_after {
    my $calls = shift;
    $node->safe_psql('postgres', <<"SQL");
$observe
DO \$\$ BEGIN FOR i IN 1..$calls LOOP EXECUTE 'SELECT max(note) FROM parcels WHERE id > 0'; END LOOP; END \$\$
SQL
    return status($node, 'checks');
}
forget($node);
my $checks = checks_after(1500);
cmp_ok($checks, '>', 1, 'an outcome is checked again');
cmp_ok($checks, '<', 10, '... ever more rarely');

done_testing();
