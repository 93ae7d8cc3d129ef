# Rejecting a statement's verdicts, excluding it, and releasing it again.
use strict;
use warnings;

use MarginTest;
use Operator;
use Test::More;

my $node = start_node('controls');
load_trap($node);
$node->safe_psql('postgres', 'CREATE ROLE alice; CREATE ROLE bob; GRANT SELECT ON scans TO alice, bob');

sub sql      { return $node->safe_psql('postgres', shift) }
sub controls { return sql('SELECT control FROM pg_margin_controls') }
sub trials   { return sql('SELECT trials FROM pg_margin_status') }

my $query   = trap_query();
my $queryid = queryid_of($node, $query);

# Holds a cached plan throughout.
my $session = $node->background_psql('postgres');
$session->query_safe(RESOLVE . "PREPARE q AS $query");
sub cached_plan_is_winner { return $session->query_safe('EXPLAIN (COSTS OFF) EXECUTE q') =~ /depot_id/ }

for my $control (qw(reject exclude)) {
    sql('SELECT pg_margin_reset()');
    settle($node, $query);
    $session->query_safe('EXECUTE q');
    ok gets_winner($node, $query), "before $control, the winner runs";
    ok cached_plan_is_winner(), 'and is cached';

    is sql("SELECT pg_margin_$control($queryid)"), 1, "$control takes the statement";
    like controls(), qr/^$control/, 'and is listed';
    ok !gets_winner($node, $query), 'the planner\'s plan is back';
    ok !cached_plan_is_winner(),    'also where the winner was cached';

    for my $event ('', 'a reset', 'a crash') {
        sql('SELECT pg_margin_reset()') if $event eq 'a reset';
        if ($event eq 'a crash') {
            $session->quit;
            crash($node);
            $session = $node->background_psql('postgres');
            $session->query_safe(RESOLVE . "PREPARE q AS $query");
        }
        my $before = trials();
        settle($node, $query, $_) for RESOLVE, BACKGROUND;
        drain($node);
        ok trials() == $before && !gets_winner($node, $query), 'it is not raced again' . ($event && " after $event");
    }

    my $strict = 'SET pg_margin.error_bound = 1; SET pg_margin.io_error_bound = 1; SET pg_margin.on_violation = error;';
    if ($control eq 'reject') {
        like error_of($node, RESOLVE . $strict . $query), qr/MV001/, 'a rejected statement is still checked';
    } else {
        is error_of($node, RESOLVE . $strict . $query), '', 'an excluded statement is not even checked';
        is sql(q{SELECT (skipped->'excluded')::int > 0 FROM pg_margin_status}), 't', 'and is counted as skipped';
    }

    ok !cached_plan_is_winner(), 'nor steered in a cached plan';
    is sql("SELECT pg_margin_release($queryid)"), 1, 'it can be released';
    is controls(), '', 'and leaves the list';
}
settle($node, $query);
ok gets_winner($node, $query) && cached_plan_is_winner(), 'after which the winner is found again';
$session->quit;

my %as = map { $_ => RESOLVE . "SET ROLE $_;" } qw(alice bob);
settle($node, $query, $_) for values %as;
sql("$as{alice} SELECT pg_margin_reject($queryid)");
ok !gets_winner($node, $query, $as{alice}), 'a role rejects its own verdict';
ok gets_winner($node, $query, $as{bob}), 'and not another\'s';
like error_of($node, "$as{alice} SELECT pg_margin_$_($queryid, 'bob'::regrole)"), qr/42501/, "it may not $_ for another role"
  for qw(pin reject exclude release);

sql("SELECT pg_margin_release($queryid, 'alice'::regrole)");
settle($node, $query, $as{alice} . RACE_NOW) for 1, 2;
ok gets_winner($node, $query, $as{alice}), 'a rejected verdict that is released can win again';

sql("SELECT pg_margin_exclude($queryid)");
ok !gets_winner($node, $query, $as{bob}), 'a superuser excludes for every role';
sql("$as{bob} SELECT pg_margin_release($queryid)");
ok !gets_winner($node, $query, $as{bob}), 'which an ordinary role cannot undo';

sql("SELECT pg_margin_release($queryid); SELECT pg_margin_pin($queryid); SELECT pg_margin_reject($queryid)");
is sql('SELECT DISTINCT state FROM pg_margin_verdicts'), 'rejected', 'a rejection ends a pin';

done_testing;
