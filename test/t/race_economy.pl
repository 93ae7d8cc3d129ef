# Trials are run where they pay, by one connection at a time, within the server's share.
use strict;
use warnings;

use Detour;
use MarginTest qw(WHOLE_RACES);
use Test::More;

my $node = start_detour_node('economy', WHOLE_RACES);
my $query = newest();

like(routes($node, "$query;" x 5), qr/F$/, "a class's first race goes on credit");
my $spent = status($node, 'checks, trials');
routes($node, "$query;" x 30);
is(status($node, 'checks, trials'), $spent, 'a settled statement is not searched or tried again');

# Every rival fails, so these races never save anything.
forget($node);
my $barren = 'SET pg_margin.min_cost = 0;' . action(rival_in_trial => 'SELECT 1 / 0');
routes($node, $barren . join '', map { newest("0 AND id > -$_") . ';' } 1 .. 40);
cmp_ok(status($node, 'races'), '>', 0, 'constants that are used once get some credit');
cmp_ok(status($node, 'races'), '<', 20, '... which runs out');
like(routes($node, join ';', (newest('0 AND id > -999')) x 300), qr/^S+F+$/, 'constants that come back earn their race');

forget($node);
routes($node, $query);
my $racer = $node->background_psql('postgres', on_error_stop => 0);
my $pid = $racer->query_safe("SET pg_margin.trial_budget = '1h'; SET pg_margin.min_cost = 0;"
      . action(rival_in_trial => STALL, detour_in_trial => STALL) . 'SELECT pg_backend_pid()');
forget($node);
$racer->query_until(qr/started/, "\\echo started\n$query;\n");
wait_for_sleep($node);
is(routes($node, "$query;" x 3), 'SSS', 'while one connection tries a class, another neither waits nor tries');
cmp_ok(status($node, "skipped->'busy'"), '>', 0, '... and the status says so');
like(learn($node, newest('0 AND id > 0')), qr/F$/, 'another class can be tried meanwhile');
$node->safe_psql('postgres', "SELECT pg_cancel_backend($pid)");
$racer->query('SELECT');
like(learn($node, $query), qr/F$/, 'a canceled race gives up its turn');
$racer->quit;

sub limit_server {
    my ($share, $burst) = @_;
    $node->append_conf('postgresql.conf', "pg_margin.max_trial_share = '$share'\npg_margin.trial_burst = $burst");
    $node->restart;
    return forget($node);
}

limit_server(0, '1min');
is(routes($node, "$query;" x 4), 'SSSS', 'a share of 0 allows no trial');
is(violation($node, 'reason'), "the server's share of time for trials is spent", '... and the view says so');

limit_server(1e-6, '200ms');
is(status($node, 'trial_allowance_ms'), 200, 'the server starts with its burst allowance');
my $endless = "SET pg_margin.trial_budget = '1h'; SET pg_margin.min_cost = 0;"
  . action(rival_in_trial => STALL, detour_in_trial => STALL);
is($node->safe_psql('postgres', $endless . $query), 1000, 'the allowance ends a race whatever trial_budget says');
cmp_ok(status($node, 'trial_allowance_ms'), '<', 200, '... which has drawn on it');
is(violation($node, 'reason'), "the server's share of time for trials is spent", '... and the view says so');

limit_server(1, '200ms');
$node->safe_psql('postgres', $endless . $query);
ok($node->poll_query_until('postgres', 'SELECT trial_allowance_ms = 200 FROM pg_margin_status'),
    'the allowance grows back to the burst');

done_testing();
