# New statistics that move the planner inside the bound do not move a running statement.
use strict;
use warnings;

use Detour;
use Test::More;

my $node = start_detour_node('stable', 'pg_margin.min_cost = 0', 'pg_margin.error_bound = 0.2',
    'pg_margin.learn_bound = off');
my $query = 'SELECT count(*) FROM pairs WHERE visit(id) AND a = 1 AND b = 1';
my $untried = 'SET pg_margin.trial_budget = 0;';

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE pairs (id int, a int, b int, note text);
CREATE INDEX pairs_a ON pairs (a);
CREATE INDEX pairs_b ON pairs (b);
SQL

# Parcel 2500, which is heavy work, is among the rows of a = 1 alone.
sub fill {
    my ($a_rows, $b_rows) = @_;
    return $node->safe_psql('postgres', <<"SQL");
TRUNCATE pairs;
INSERT INTO pairs
SELECT g, (g >= 2500)::int + (g >= 2500 + $a_rows)::int, (g > 2500)::int + (g > 2500 + $b_rows)::int,
       repeat('.', 40)
FROM generate_series(1, 4999) AS g;
ANALYZE pairs;
SQL
}

sub index_of {
    my $setup = shift;
    return $node->safe_psql('postgres', "$setup EXPLAIN $query") =~ /(pairs_\w)/ ? $1 : 'none';
}

sub run_then_move {
    my @rows = @_;
    fill(400, 440);
    forget($node);
    routes($node, $untried . "$query;" x 3);
    return fill(@rows);
}

fill(400, 440);
is(index_of('SET pg_margin.mode = off;'), 'pairs_a', 'the planner starts on one index');

run_then_move(440, 400);
is(index_of('SET pg_margin.mode = off;'), 'pairs_b', 'ANALYZE moves it to the other');
is(routes($node, $untried . "$query;" x 3), 'SSS', 'resolve keeps the plan that has been running');
is(violation($node, 'outcome, state'), 'undecided|held', '... and still flags the tie');
is(index_of('SET pg_margin.mode = observe;'), 'pairs_b', 'observe follows the planner');
routes($node, "$query;" x 30);
is(index_of(''), 'pairs_b', 'a trial says otherwise');

run_then_move(440, 400);
routes($node, 'SET pg_margin.mode = observe;' . $query);
is(verdict($node, 'count(*)'), 0, 'observe holds no plan');

run_then_move(1500, 400);
is(index_of($untried), 'pairs_b', 'a move by more than the bound is followed');

# More decisions change than a recipe can forbid.
$query = join ' INTERSECT ', map { "SELECT id FROM pairs AS p$_ WHERE a = 1 AND b = 1" } 1 .. 12;
sub indexes_of { return join ' ', $node->safe_psql('postgres', "$_[0] EXPLAIN $query") =~ /(pairs_\w)/g }
run_then_move(440, 400);
is(indexes_of('SET pg_margin.mode = off;'), join(' ', ('pairs_b') x 12), 'ANALYZE moves twelve scans at once');
routes($node, $untried . $query);
is(indexes_of($untried), join(' ', ('pairs_a') x 12), '... and all are held');

is($node->safe_psql('postgres', 'SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts'), 1, '... and can be pinned');
my $document = $node->safe_psql('postgres', 'SELECT pg_margin_export()');
like($document, qr/"straying"/, '... and exported');
for my $pinned (qw(true false)) {
    $node->safe_psql('postgres', 'SELECT pg_margin_release(queryid) FROM pg_margin_verdicts');
    forget($node);
    $node->safe_psql('postgres', 'SELECT pg_margin_import($$' . ($document =~ s/("pinned": ?)true/$1$pinned/r) . '$$)');
    is(indexes_of($untried), join(' ', ('pairs_a') x 12), "... and imported, with pinned = $pinned");
}

done_testing();
