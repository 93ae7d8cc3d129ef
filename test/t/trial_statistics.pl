# pg_stat_statements and auto_explain see each of the user's statements once, and no trial.
use strict;
use warnings;

use Detour;
use MarginTest qw(WHOLE_RACES);
use PostgreSQL::Test::Utils;
use Test::More;

my ($library_directory) = run_command([ 'pg_config', '--pkglibdir' ]);
plan skip_all => 'contrib is not installed' unless glob "$library_directory/auto_explain.*";

# Loaded before ours, their hooks are reached only through ours.
my $node = start_detour_node(
    'statistics', WHOLE_RACES, "shared_preload_libraries = 'pg_stat_statements, auto_explain, pg_margin'",
    'pg_stat_statements.track = all', 'pg_stat_statements.track_planning = on',
    'auto_explain.log_nested_statements = on');
$node->safe_psql('postgres', 'CREATE EXTENSION pg_stat_statements');

my $offset = -s $node->logfile;
my $routes = learn($node, newest(),
    'SET auto_explain.log_min_duration = 0;' . action(goal_in_trial => 'SELECT FROM pg_am',
        goal_for_real => 'SELECT FROM pg_am'));
my $executions = length $routes;
like($routes, qr/F$/, 'the statement was raced');

sub counted {
    my ($columns, $pattern) = @_;
    return $node->safe_psql('postgres', "SELECT $columns FROM pg_stat_statements WHERE query LIKE '$pattern'");
}
is(counted('calls, rows', 'SELECT id FROM parcels%'), "$executions|$executions", 'no trial counts as a call');
is(counted('plans', 'SELECT id FROM parcels%'), $executions, 'no rival counts as a planning');
is(counted('calls', 'SELECT FROM pg_am'), $executions, 'nor does a statement inside a trial count');
is(counted('calls', 'CREATE TABLE parcels%'), 1, 'utility commands still reach their hook');

my $log = slurp_file($node->logfile, $offset);
is(scalar(() = $log =~ /Query Text: SELECT id FROM parcels/g), $executions, 'auto_explain logs no trial');
is(scalar(() = $log =~ /Query Text: SELECT FROM pg_am/g), $executions, '... and nothing inside one');

done_testing();
