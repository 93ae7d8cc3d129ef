# Our timeout ends a trial and nothing else; the user's interruptions end the statement.
use strict;
use warnings;

use Detour;
use MarginTest qw(WHOLE_RACES);
use Test::More;

my $node = start_detour_node('timeouts', WHOLE_RACES, 'pg_margin.min_cost = 0');
my $query = newest();
my $endless_race =
  "SET pg_margin.trial_budget = '1h';" . action(rival_in_trial => STALL, detour_in_trial => STALL);

# Each connection has to register the timeout for itself.
for my $connection (1, 2) {
    forget($node);
    is($node->safe_psql('postgres', "$endless_race SET pg_margin.trial_budget = 100; $query"),
        1000, "trial_budget ends a race in which no plan finishes, in connection $connection");
}
is(violation($node, 'outcome, rival_ms'), 'undecided|', 'a trial that was cut off gives no time');
is(verdict($node, 'count(*)'), 0, '... and no verdict');

# Budgets from 1 ms up end races at every stage, and the statement then waits for a late timer.
my $pause = action(goal_for_real => 'SELECT pg_sleep(0.01)');
is(errors_of($node,
        $pause . join '', map { "SELECT pg_margin_reset(); SET pg_margin.trial_budget = $_; $query;" } 1 .. 20),
    '', 'our timeout never fires into the statement');

forget($node);
my $session = $node->background_psql('postgres', on_error_stop => 0);
my $pid = $session->query_safe("$endless_race SELECT pg_backend_pid()");
$session->query_until(qr/started/, "\\echo started\n$query;\n");
wait_for_sleep($node);
$node->safe_psql('postgres', "SELECT pg_cancel_backend($pid)");
is($session->query('SELECT 1'), 1, 'a cancel during a trial ends the statement, not the connection');
is_deeply([ $session->{stderr} =~ /ERROR:  (.*)/g ], ['canceling statement due to user request'],
    "... once, with the user's message");
$session->quit;

is(errors_of($node,
        "$endless_race SET statement_timeout = 300; SELECT pg_margin_explain(\$\$$query\$\$, true);"),
    'ERROR:  canceling statement due to statement timeout', 'so does statement_timeout');

forget($node);
is(errors_of($node, $endless_race . action(detour_for_real => STALL)
          . "SET pg_margin.trial_budget = 20; SET statement_timeout = 500; $query"),
    'ERROR:  canceling statement due to statement timeout', 'statement_timeout still runs after a race');

SKIP: {
    skip 'transaction_timeout came with 17', 2 if $node->safe_psql('postgres', 'SHOW server_version_num') < 170_000;
    forget($node);
    learn($node, $query);
    like(errors_of($node, action(rival_for_real => STALL) . "SET transaction_timeout = '2s'; $query"),
        qr/FATAL: .* transaction timeout/, 'transaction_timeout ends the connection of a winner that stalls');
    ok($node->poll_query_until('postgres', q{SELECT state = 'withdrawn' FROM pg_margin_verdicts}), '... and the verdict');
}

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('timeouts_standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->append_conf('postgresql.conf', 'max_standby_streaming_delay = 10ms');
$standby->start;

$session = $standby->background_psql('postgres', on_error_stop => 0);
$session->query_safe($endless_race);
$session->query_until(qr/started/, "\\echo started\n$query;\n");
wait_for_sleep($standby);
$node->safe_psql('postgres', 'ALTER TABLE parcels ADD weight int');
is($session->query('SELECT 1'), 1, 'a recovery conflict during a trial leaves the connection');
is_deeply([ $session->{stderr} =~ /ERROR:  (.*)/g ], ['canceling statement due to conflict with recovery'],
    '... and ends the statement');
$session->quit;

done_testing();
