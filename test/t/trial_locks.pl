# A trial never waits for a lock, since the real run may not need it. An explicit call may.
use strict;
use warnings;

use Detour;
use MarginTest qw(WHOLE_RACES);
use Test::More;

my $node = start_detour_node('locks', WHOLE_RACES, 'pg_margin.min_cost = 0');
my $query = newest();

$node->safe_psql(
    'postgres', <<'SQL');
CREATE TABLE vault ();
CREATE FUNCTION impatient() RETURNS void STABLE LANGUAGE plpgsql SET lock_timeout = 1
AS 'BEGIN PERFORM FROM vault; END';
CREATE FUNCTION resigned() RETURNS void STABLE LANGUAGE plpgsql
AS 'BEGIN PERFORM FROM vault; EXCEPTION WHEN lock_not_available OR query_canceled THEN NULL; END';
SQL

my $keeper = $node->background_psql('postgres');
$keeper->query_safe('BEGIN; LOCK vault');

my $needs_vault = action(rival_in_trial => 'TABLE vault');
my %setups = (
    "under the user's lock_timeout"     => "SET lock_timeout = 5; $needs_vault",
    "under a function's lock_timeout"   => action(rival_in_trial => 'SELECT impatient()'),
    'in a function that catches errors' => 'SET lock_timeout = 5;' . action(rival_in_trial => 'SELECT resigned()'));
for my $name (sort keys %setups) {
    forget($node);
    is(errors_of($node, $setups{$name} . "$query;" x 4), '', "a trial that meets a lock $name is no error");
    is(status($node, 'trials > 0'), 't', '... although there were trials');
    is(verdict($node, 'count(*)'), 0, '... and gives no verdict');
}

# Waiting would use up the hour.
forget($node);
is( errors_of($node,
        "SET pg_margin.trial_budget = '1h'; SET statement_timeout = '20min';"
          . action(rival_in_trial => 'TABLE vault', detour_in_trial => 'TABLE vault') . $query),
    '', 'a race in which every plan meets a lock ends at once');

# The server sends a lock timeout's SIGINT to its child processes too.
forget($node);
is(errors_of($node, "$needs_vault COPY ($query) TO PROGRAM 'sleep 1; cat > /dev/null'"),
    '', 'the program of a COPY outlives a trial that meets a lock');
is(status($node, 'trials > 0'), 't', '... although there were trials');

is(errors_of($node, "SET lock_timeout = 5; $needs_vault" . action(detour_for_real => 'TABLE vault') . $query),
    'ERROR:  canceling statement due to lock timeout', "the real run keeps the user's lock_timeout");

my $explicit = "SELECT count(*) FILTER (WHERE ms IS NULL) FROM pg_margin_measure(\$\$$query\$\$, 0)";
is(errors_of($node, "SET lock_timeout = 5; $needs_vault $explicit"),
    'ERROR:  canceling statement due to lock timeout', 'so does an explicit call');

my $caller = $node->background_psql('postgres');
$caller->query_until(qr/started/, "$needs_vault\n\\echo started\n$explicit;\n");
ok($node->poll_query_until('postgres', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted'),
    'which otherwise waits');
$keeper->query_safe('COMMIT');
is($caller->query(''), 0, '... and then measures every plan');
$caller->quit;
$keeper->quit;

# An IMMUTABLE function is evaluated by the planner.
$node->safe_psql('postgres',
    q{CREATE FUNCTION slow_zero() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.3); RETURN 0; END'});
is( errors_of($node,
        'SET pg_margin.search_budget = 1; SELECT FROM pg_margin_explain($$' . newest('slow_zero()') . '$$)'),
    '', 'an explicit call takes the time that it needs to plan the default again');

done_testing();
