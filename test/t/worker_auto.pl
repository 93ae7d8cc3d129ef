# By default a caller's time goes only to a run that has gone wrong, and the rest to the worker.
use strict;
use warnings;

use Detour;
use MarginTest qw(worker_catches_up);
use Test::More;

my $node = start_detour_node('auto', 'pg_margin.review_budget = 1h');

sub sql { return $node->safe_psql('postgres', shift) }

is sql('SHOW pg_margin.trial_runner'), 'auto', 'auto is the default';

# With these costs the slow plan keeps to its estimate. A rival fails wherever it is not to be tried.
my $sound = 'SET cpu_operator_cost = 1000; SET cpu_tuple_cost = 1000; SET cpu_index_tuple_cost = 1000; SET jit = off;'
  . 'SET pg_margin.min_cost = -1;';

sub only_in {
    my $place = shift;
    return action(rival_in_trial =>
          "SELECT 1 / (backend_type = '$place')::int FROM pg_stat_get_activity(pg_backend_pid())");
}

like learn($node, newest(), $sound . only_in('pg_margin worker')), qr/^SF+$/, 'a run that keeps to its estimate is raced by the worker';
is sql('SELECT max(class_time_spent_ms) FROM pg_margin_variants()'), 0, '... at no cost to its callers';
forget($node);
like learn($node, newest(), only_in('client backend')), qr/^SF+$/, 'one that overruns is raced in its session';
forget($node);
# On the tests' clock a sleep stands for a wait for a CPU.
sql(q{CREATE FUNCTION held_up() RETURNS int IMMUTABLE LANGUAGE sql
      AS $$SELECT length(pg_sleep(0.01 * (current_setting('transaction_read_only') = 'off')::int)::text)$$});
like learn($node, newest('held_up()'), only_in('client backend')), qr/^SF+$/, '... however long the machine holds up its planning';
forget($node);
my $temporary = 'CREATE TEMP TABLE wanted AS SELECT 0 AS depot;';
like routes($node, $sound . $temporary . only_in('client backend') . (newest('(SELECT depot FROM wanted)') . ';') x 12),
  qr/^S+F+$/, 'and so is one that the worker cannot repeat';

forget($node);
my $limits = action(rival_in_trial => q{SELECT 1 / (current_setting('temp_file_limit') = '1GB')::int});
like learn($node, newest(), $sound . $limits), qr/^SF+$/, "the worker's trials have a limit on temporary space";

# Two jobs wait behind one that stalls, and the second has more to gain.
forget($node);
my $background = 'SET pg_margin.trial_runner = background;';
routes($node, $background . action(goal_in_trial => STALL) . newest('0 AND id > 0'));
wait_for_sleep($node);
routes($node, $background . newest('0 AND id <> 0'));
routes($node, $background . action(detour_for_real => 'SELECT work(10)') . newest('0 AND id >= 0'));
is status($node, 'queued'), 3, 'jobs wait for the worker';
sql(q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'pg_margin worker'});
worker_catches_up($node) or die 'the worker is stuck';
is sql(q{SELECT query ~ '>=' FROM pg_margin_verdicts ORDER BY decided_at}), "t\nf", '... which takes the heaviest first';

done_testing;
