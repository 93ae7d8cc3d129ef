# The runbook in docs/operating.md, as written, ends an outage on a server that only observes.
use strict;
use warnings;

use MarginTest;
use Operator qw(gets_winner);
use PostgreSQL::Test::Utils;
use Test::More;

my ($runbook) = slurp_file('docs/operating.md') =~ /^## A query just got slow\n(.*?)^## /ms or die 'no runbook';
cmp_ok($runbook =~ tr/\n//, '<=', 45, 'it fits on a screen');
my @steps = map { split /^(?=-- )/m } $runbook =~ /^```sql\n(.*?)^```/msg;

my $node = start_node('runbook');
my $id;

sub sql     { return $node->safe_psql('postgres', shift) }
sub traffic { return sql('SET ROLE shop;' . (trap_query() . ';') x 6 . (trap_query(1) . ';') x 6) }

# The query id is the one thing that the reader fills in.
sub step {
    my $title = shift;
    my $step  = shift @steps;
    $step =~ $title or die "the next step is not $title: $step";
    $step =~ s/^\\set id \S+/\\set id $id/m;
    return sql(($id ? "\\set id $id\n" : '') . $step);
}

sub reloaded {
    my ($name, $value) = @_;
    return $node->poll_query_until('postgres', "SELECT current_setting('pg_margin.$name') = '$value'");
}

sub is_fast { return gets_winner($node, trap_query(), 'SET ROLE shop;') }

# Without statistics the planner happens on the good plan.
load_trap($node);
sql(q{CREATE ROLE shop; GRANT SELECT ON scans TO shop; DELETE FROM pg_statistic WHERE starelid = 'scans'::regclass});
my $rows = traffic();
ok(is_fast(), 'the statement has a good plan');
sql('ANALYZE scans');
traffic();
ok(!is_fast(), 'ANALYZE flips it');

($id) = step(qr/What changed/) =~ /\|(-?\d+)\|flipped\|.*index scans_pkey instead of index scans_depot_id/;
ok($id, 'the history names the statement and both plans');
like(step(qr/Take its query id/), qr/^\Q$id\E\|.*FROM scans.*^Next: SELECT \* FROM pg_margin_review/ms,
    'it is the worst violation too, and is to be reviewed');
like(step(qr/Race/), qr/index scans_depot_id instead of scans_pkey/, 'the review finds the old plan');
step(qr/Pin/);
reloaded(mode => 'resolve') or die 'no reload';
ok(is_fast(), 'the pin brings it back');
is(plan_of($node, trap_query(1), 'SET ROLE shop;'), plan_of($node, trap_query(1), 'SET pg_margin.mode = off;'),
    '... and a busy depot keeps its own plan');
is(traffic(), $rows, '... with the same rows');
like(step(qr/See that it holds/), qr/^\d+\|[1-9][\d.]*\|0$/, 'the view shows a gain, and no loss');
step(qr/cure/);
isnt(sql('SELECT state FROM pg_margin_verdicts'), 'pinned', 'it is released');
step(qr/suspect/);
reloaded(enabled => 'off') or die 'no reload';
ok(!is_fast(), "the off switch gives stock's plan");
is(scalar @steps, 0, 'every step was run');

done_testing();
