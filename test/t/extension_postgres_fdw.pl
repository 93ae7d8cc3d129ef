# A trial that reaches a foreign table through a STABLE function leaves the remote connection whole.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use Test::More;

my $node = start_node('postgres_fdw', WHOLE_RACES);
plan skip_all => 'postgres_fdw is not installed'
  unless $node->safe_psql('postgres', q{SELECT count(*) FROM pg_available_extensions WHERE name = 'postgres_fdw'});
load_trap($node);

# A cancel while postgres_fdw sets or releases a remote savepoint breaks its connection, and the
# EXCEPTION clause makes each call do both. The local table moves the tests' clock.
my ($host, $port) = ($node->host, $node->port);
$node->safe_psql(
    'postgres', qq{
    CREATE EXTENSION postgres_fdw;
    CREATE SERVER itself FOREIGN DATA WRAPPER postgres_fdw
        OPTIONS (host '$host', port '$port', dbname 'postgres', options '-c pg_margin.mode=off');
    CREATE USER MAPPING FOR CURRENT_USER SERVER itself;
    CREATE TABLE depots AS SELECT 0 AS depot;
    CREATE TABLE visits (depot int);
    CREATE FOREIGN TABLE remote_depots (depot int) SERVER itself OPTIONS (table_name 'depots');
    CREATE FOREIGN TABLE remote_visits (depot int) SERVER itself OPTIONS (table_name 'visits');
    CREATE FUNCTION is_known(d int) RETURNS boolean STABLE LANGUAGE plpgsql AS \$\$
    BEGIN
        RETURN EXISTS (SELECT FROM depots WHERE depot = d) AND EXISTS (SELECT FROM remote_depots WHERE depot = d);
    EXCEPTION WHEN division_by_zero THEN
        RETURN false;
    END \$\$});

# The default plan calls the function five times. The rivals that sort call it until they are cut off.
my $query = trap_query_with('is_known(id - id)');
my $calls = "SELECT pg_margin_reset() \\g /dev/null\n" . "$query;" x 4;

sub answers {
    my ($setup, $script) = @_;
    my ($output, $messages) = output_of($node, "TRUNCATE visits; $setup $script");
    worker_catches_up($node) or die 'the worker is stuck';
    return join "\n", $messages =~ /((?:WARNING|ERROR|FATAL): .*)/g, $output;
}

my %scripts = (
    'on a new remote connection' => "$calls TABLE remote_depots;" x 3,
    'on an open one'             => "TABLE remote_depots; $calls" x 3,
    'in a transaction that has written there' =>
      "BEGIN; INSERT INTO remote_visits VALUES (1); $calls TABLE remote_visits; COMMIT; TABLE visits;" x 3,
    'between fetches from a remote cursor' =>
      "BEGIN; DECLARE c CURSOR FOR TABLE remote_depots; FETCH c; $calls FETCH c; COMMIT;" x 3);
for my $name (sort keys %scripts) {
    my $stock = answers('SET pg_margin.mode = off;', $scripts{$name});
    unlike($stock, qr/ERROR/, "$name: stock has no error");
    is(answers(RACE_ALL, $scripts{$name}), $stock, "$name: the same answers after a race");
    is(status($node, 'checks > 0'), 't', "$name: the statement was checked");
}
is(answers(RACE_ALL . BACKGROUND, $calls), answers('SET pg_margin.mode = off;', $calls), 'and with the worker');

is($node->safe_psql('postgres', <<'END'), "0\n0", 'a cached plan is not made again by asking a server that its run does not need');
CREATE TABLE far (id int);
CREATE TABLE sharded (id int) PARTITION BY LIST (id);
CREATE TABLE near PARTITION OF sharded FOR VALUES IN (1);
CREATE FOREIGN TABLE shard PARTITION OF sharded FOR VALUES IN (2) SERVER itself OPTIONS (table_name 'far', use_remote_estimate 'on');
SET pg_margin.mode = off; SET plan_cache_mode = force_generic_plan;
PREPARE p (int) AS SELECT count(*) FROM sharded WHERE id = $1;
EXECUTE p (1);
DROP TABLE far;
SET pg_margin.mode = resolve;
EXECUTE p (1);
END
log_is_clean($node);

done_testing;
