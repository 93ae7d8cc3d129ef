# What no rollback undoes is refused in a trial, and a function that catches the refusal still loses.
use strict;
use warnings;

use Detour;
use Test::More;

# The cursors and temporary tables are the session's, so its own trials are what could harm them.
my $node = start_detour_node('vetoes', 'pg_margin.min_cost = 0', 'pg_margin.trial_runner = session');
my $query = newest();

$node->safe_psql(
    'postgres', <<'SQL');
CREATE TABLE journal (id int);
CREATE FUNCTION run(command text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE command; END';
CREATE FUNCTION try(command text) RETURNS void LANGUAGE plpgsql
AS 'BEGIN EXECUTE command; EXCEPTION WHEN OTHERS OR query_canceled THEN NULL; END';
CREATE PROCEDURE use_cursor() LANGUAGE plpgsql
AS $$ BEGIN EXECUTE 'DECLARE own CURSOR FOR SELECT'; EXECUTE 'FETCH own'; EXECUTE 'CLOSE own'; END $$;
SQL

# Runs the statement until it has been tried, and returns what $after then prints.
sub after_trials {
    my ($command, $before, $after) = @_;
    forget($node);
    my (undef, $output, $messages) = $node->psql('postgres',
        $before . action(rival_in_trial => "SELECT run(\$run\$$command\$run\$)") . "$query \\g /dev/null\n" x 4 . $after);
    die "not tried: $messages" if status($node, 'trials') == 0;
    return join "\n", $messages =~ /(ERROR: .*)/g, $output;
}

sub wins {
    my ($function, $command, $setup) = @_;
    forget($node);
    my $action = action(rival_in_trial => "SELECT $function(\$run\$$command\$run\$)");
    return scalar learn($node, $query, ($setup // '') . $action) =~ /F$/;
}

my $prepared = 'SELECT count(*) FROM pg_prepared_statements';
my $counter = 'CREATE TEMP TABLE counter (id int GENERATED ALWAYS AS IDENTITY);';
my $next = 'INSERT INTO counter DEFAULT VALUES RETURNING id';
is(after_trials('PREPARE stray AS SELECT', '', $prepared), 0, 'a trial prepares no statement');
is(after_trials('DEALLOCATE ALL', 'PREPARE kept AS SELECT;', $prepared), 1, '... and drops none');
is(after_trials($next, $counter, $next), 1, "a temporary table's identity column does not advance");
is(after_trials("WITH added AS ($next) TABLE added", $counter, $next), 1, '... through WITH');
is(after_trials("EXPLAIN ANALYZE $next", $counter, $next), 1, '... or through EXPLAIN ANALYZE');
is( after_trials('SET seed = 0.5', 'SET seed = 0.25;', 'SELECT random()'),
    $node->safe_psql('postgres', 'SET seed = 0.25; SELECT random()'),
    'random() keeps its seed');

for my $command ('SHOW work_mem', 'SET LOCAL work_mem = 64', 'EXPLAIN INSERT INTO journal VALUES (1)',
    'CALL use_cursor()')
{
    ok(wins('run', $command), "a trial may run $command");
}
ok(wins('try', 'SELECT 1 / 0'), 'a trial may catch an error that the real run would');

my $setup = "$counter DECLARE queue CURSOR WITH HOLD FOR SELECT;";
for my $command ('SELECT pg_advisory_lock(1)', 'INSERT INTO journal VALUES (1)', 'SELECT FROM counter FOR UPDATE',
    'NOTIFY anyone', 'FETCH queue', 'CLOSE queue')
{
    ok(!wins('try', $command, $setup), "catching the refusal of $command wins no race");
}

SKIP: {
    skip 'postgres_fdw is not installed', 4
      unless $node->safe_psql('postgres', q{SELECT count(*) FROM pg_available_extensions WHERE name = 'postgres_fdw'});
    my ($host, $port) = ($node->host, $node->port);
    $node->safe_psql(
        'postgres', <<"SQL");
CREATE EXTENSION postgres_fdw;
CREATE SERVER itself FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '$host', port '$port', dbname 'postgres', use_remote_estimate 'on');
CREATE USER MAPPING FOR CURRENT_USER SERVER itself;
CREATE FOREIGN TABLE remote (id int) SERVER itself OPTIONS (table_name 'journal');
CREATE TABLE family (id int) PARTITION BY LIST (id);
CREATE FOREIGN TABLE member PARTITION OF family DEFAULT SERVER itself OPTIONS (table_name 'journal');
SQL
    my $connections = 'SELECT count(*) FROM postgres_fdw_get_connections()';
    is(after_trials('TABLE remote', '', $connections), 0, 'a trial does not plan a foreign table');
    is(after_trials('TABLE family', '', $connections), 0, '... or a foreign partition');
    is( after_trials('EXECUTE cached',
            "PREPARE cached AS TABLE remote; EXECUTE cached; SELECT postgres_fdw_disconnect_all() \\g /dev/null\n",
            $connections),
        0, '... or run a cached plan of one');
    ok(!wins('try', 'TABLE remote'), '... and catching that wins no race');
}

done_testing();
