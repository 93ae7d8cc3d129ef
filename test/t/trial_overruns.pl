# A trial that cannot be stopped is not repeated. Only the real clock shows one.
use strict;
use warnings;

use Detour;
use List::Util qw(min);
use MarginTest;
use Test::More;
use Time::HiRes qw(time);

my $node = start_detour_node('overruns', 'pg_margin.debug_page_time = 0', 'pg_margin.trial_burst = 1h',
    'enable_seqscan = off');

# Nothing in one expression looks for an interrupt, and multiplication does not either.
sub products {
    return 'SELECT ' . join(' AND ', ('x * x > 0') x shift) . q{ FROM (SELECT repeat('7', 30000)::numeric OFFSET 0) AS s (x)};
}

sub seconds_of {
    my $start = time;
    $node->safe_psql('postgres', shift);
    return time - $start;
}

my $seconds_each = min(map { seconds_of(products(20)) } 1 .. 3) / 20;

my $long_detour  = action(map { $_ => 'SELECT work(10)' } qw(detour_in_trial detour_for_real));

sub wins {
    my $statement = shift;
    for (1 .. 3) {
        learn($node, $statement, $long_detour);
        worker_catches_up($node);
    }
    return routes($node, $long_detour . $statement) eq 'F';
}

ok wins(newest('0 AND id > 0')), 'a rival that can be stopped wins';

# The race gets a twentieth of the timeout, which must be enough to reach the rival on a busy machine.
for my $timeout (0, '3s') {
    my $stubborn = products(1 + int(($timeout ? 9 : 2) / $seconds_each));
    forget($node);
    my $statement = newest('0 AND id > 0') . ';';
    is errors_of($node,
            "SET pg_margin.trial_budget = 0; $long_detour $statement SET pg_margin.trial_budget = '1min';"
          . action(rival_in_trial => $stubborn)
          . RACE_NOW . "SET statement_timeout = '$timeout'; $statement"),
      $timeout ? 'ERROR:  canceling statement due to statement timeout' : '',
      "with a statement_timeout of $timeout, a rival overruns";
    ok !wins(newest('0 AND id > 0')),  'and is never tried again';
    ok !wins(newest('0 AND id > -1')), 'not even with other constants';
}

done_testing;
