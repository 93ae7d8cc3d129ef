# pg_stat_statements and auto_explain count the user's statements and no trial, in any order.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_trap_node(
    'neighbours', WHOLE_RACES, 'pg_stat_statements.track = all', 'pg_stat_statements.track_planning = on',
    'pg_stat_statements.track_utility = off', 'pg_stat_statements.save = off', 'pg_margin.save = off',
    'auto_explain.log_analyze = on', 'auto_explain.log_nested_statements = on');
plan skip_all => 'pg_stat_statements is not installed'
  unless $node->safe_psql('postgres', q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_stat_statements'});

$node->safe_psql(
    'postgres', q{
    CREATE EXTENSION pg_stat_statements;
    CREATE TABLE depots AS SELECT 0 AS depot;
    CREATE FUNCTION is_known(d int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM FROM depots WHERE depot = d;
        RETURN FOUND;
    END $$});
my $query = trap_query_with('is_known(id - id)');
my $logging = 'SET auto_explain.log_min_duration = 0;';

# Returns what each has seen: calls of the statement and of the one in its function, then their plans.
sub counts_after {
    my ($script) = @_;
    $node->safe_psql('postgres', 'SELECT pg_stat_statements_reset()');
    my $offset = -s $node->logfile;
    $node->safe_psql('postgres', $logging . $script);
    worker_catches_up($node) or die 'the worker is stuck';
    my $log = slurp_file($node->logfile, $offset);
    my $calls = $node->safe_psql(
        'postgres', q{
        SELECT coalesce(sum(calls) FILTER (WHERE query ~ 'FROM scans'), 0),
               coalesce(sum(calls) FILTER (WHERE query ~ 'FROM depots'), 0)
        FROM pg_stat_statements WHERE query !~ 'pg_margin'});
    return join '|', $calls, map { scalar(() = $log =~ /^\s*(?:->  )?$_/mg) } 'Limit', 'Seq Scan on depots';
}

for my $libraries ('pg_stat_statements, auto_explain, pg_margin', 'pg_margin, pg_stat_statements, auto_explain') {
    $node->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
    $node->restart;
    note $libraries;
    my $order = $libraries =~ /^pg_margin/ ? 'loaded after us' : 'loaded before us';

    is(counts_after(RACE_ALL . "$query;" x 4), '4|20|4|20', "$order: four executions count as four");
    is(status($node, 'trials > 0'), 't', 'although there were trials');
    is( $node->safe_psql(
            'postgres', q{
            SELECT plans, rows, queryid IN (SELECT queryid FROM pg_margin_violations)
            FROM pg_stat_statements WHERE query ~ '^SELECT id, note'}),
        '4|20|t', 'with four plannings, under the query id that we show');

    is(counts_after("SELECT FROM pg_margin_explain('$query', true); SELECT FROM pg_margin_audit('$query')"),
        '0|0|0|0', "$order: trials on request are not counted");

    $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
    is(counts_after(CHECK_ALL . "$query; SELECT FROM pg_margin_review()"), '1|5|1|5', "$order: nor is a review");

    $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
    is(counts_after(RACE_ALL . "SET pg_margin.trial_runner = background; $query"),
        '1|5|1|5', "$order: nor is the worker");
    is(status($node, 'trials > 0'), 't', 'which ran trials');

    # From the sixth execution the plan is generic, and its race runs inside ExecutorStart.
    $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
    my $prepared = 'PREPARE newest (int) AS ' . trap_query('$1 AND is_known(id - id)') . ';';
    is( counts_after(RESOLVE . "SET pg_margin.min_duration = '1h';" . CHECK_ALL . $prepared . 'EXECUTE newest (1);' x 8 . 'EXECUTE newest (0);' x 4),
        '12|60|12|60', "$order: a race for a generic plan hides no execution");
    is(status($node, 'races > 1'), 't', 'although there was one');
}
log_is_clean($node);

done_testing;
