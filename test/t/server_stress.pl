# 64 clients check their answers while the schema changes and the store is reset and overflows.
# STRESS_SECONDS sets how long.
use strict;
use warnings;

use IPC::Run;
use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $seconds = $ENV{STRESS_SECONDS} // 3;
my $node = start_trap_node(
    'stress', 'pg_margin.max_classes = 20', 'pg_margin.text_memory = 4MB',
    'pg_margin.mode = resolve', 'pg_margin.max_trial_share = 1', 'pg_margin.on_violation = ignore',
    'pg_margin.review_budget = 1000', 'max_parallel_workers_per_gather = 2');
$node->safe_psql(
    'postgres', q{
    CREATE TABLE depots AS SELECT depot, max(id) AS newest, 0 AS visits FROM scans GROUP BY depot;
    ALTER TABLE depots ADD PRIMARY KEY (depot);
    CREATE TABLE parcels (id int PRIMARY KEY, depot int) PARTITION BY RANGE (id);
    CREATE TABLE parcels_old PARTITION OF parcels FOR VALUES FROM (0) TO (5000);
    CREATE TABLE parcels_new PARTITION OF parcels FOR VALUES FROM (5000) TO (20000);
    INSERT INTO parcels SELECT g, (g > 3000)::int FROM generate_series(1, 10000) AS g;
    CREATE INDEX ON parcels (depot, id);
    ANALYZE;

    CREATE FUNCTION expect(got int, wanted int) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        IF got IS DISTINCT FROM wanted THEN RAISE 'got %, not %', got, wanted; END IF;
    END $$;
    CREATE FUNCTION newest(d int) RETURNS int STABLE LANGUAGE plpgsql AS $$
    BEGIN
        RETURN (SELECT id FROM scans WHERE depot = d ORDER BY id DESC LIMIT 1);
    END $$;
    -- Each width is a class of its own.
    CREATE PROCEDURE new_class(width int) LANGUAGE plpgsql AS $$
    BEGIN
        SET LOCAL pg_margin.min_cost = 0;
        EXECUTE format('SELECT %s id FROM scans WHERE depot = 1 ORDER BY id DESC LIMIT 1',
                       repeat('note, ', width));
    END $$;
    CREATE PROCEDURE operate(action int) LANGUAGE plpgsql AS $$
    DECLARE
        id bigint := coalesce((SELECT queryid FROM pg_margin_verdicts LIMIT 1), 1);
    BEGIN
        CASE action
        WHEN 1 THEN PERFORM pg_margin_reset(NULL, oid) FROM pg_database;
        WHEN 2 THEN PERFORM pg_margin_reset(queryid => id);
        WHEN 3 THEN PERFORM pg_margin_pin(id), pg_margin_export(), pg_margin_release(id);
        WHEN 4 THEN PERFORM pg_margin_reject(id), pg_margin_release(id);
        WHEN 5 THEN PERFORM pg_margin_exclude(id), pg_margin_release(id);
        ELSE PERFORM FROM pg_margin_violations, pg_margin_status;
        END CASE;
    EXCEPTION WHEN undefined_object OR configuration_limit_exceeded THEN
        NULL; -- the verdict went meanwhile, or others have pinned too many
    END $$});

my $depot = '\set depot greatest(0, 2 * random(-3, 3) - 1)';
my %clients = (
    'read@20' => qq{$depot
        SELECT id FROM scans WHERE depot = :depot ORDER BY id DESC LIMIT 1 \\gset
        SELECT expect(:id, newest) FROM depots WHERE depot = :depot;},
    'function@10' => qq{$depot
        SELECT expect(newest(depot), newest) FROM depots WHERE depot = :depot;},
    'background@5' => q{BEGIN;
        SET LOCAL pg_margin.trial_runner = background;
        SELECT max(id) AS id FROM scans JOIN depots USING (depot) WHERE depot = 0 \gset
        SELECT expect(:id, 45000);
        COMMIT;},
    'partitions@10' => q{SELECT id FROM parcels WHERE depot = 0 ORDER BY id DESC LIMIT 1 \gset
        SELECT expect(:id, 3000);},
    'write@3' => qq{$depot
        UPDATE depots SET visits = visits + 1 WHERE depot = :depot;},
    'classes@3' => q{\set width random(1, 60)
        CALL new_class(:width);},
    'operator@2' => q{\set action random(1, 10)
        CALL operate(:action);});
my @ddl = (
    'DROP INDEX scans_depot_id; CREATE INDEX scans_depot_id ON scans (depot, id)',
    'ALTER TABLE parcels DETACH PARTITION parcels_new',
    'ALTER TABLE scans ADD COLUMN spare int',
    'REINDEX INDEX CONCURRENTLY scans_depot_id',
    'ALTER TABLE parcels ATTACH PARTITION parcels_new FOR VALUES FROM (5000) TO (20000)',
    'ALTER TABLE scans DROP COLUMN spare',
    'ANALYZE scans');

my @scripts;
for my $name (sort keys %clients) {
    my $file = $node->basedir . '/' . ($name =~ s/@.*//r);
    append_to_file($file, "$clients{$name}\n");
    push @scripts, '-f', $node->basedir . "/$name";
}

# A thread for each client: pgbench blocks while it prepares, even if another client holds the lock.
sub start_clients {
    my ($protocol) = @_;
    my $run = { protocol => $protocol, log => $node->basedir . "/$protocol.log" };
    $run->{harness} = IPC::Run::start(
        [   'pgbench', '-n', '-c', 32, '-j', 32, '-T', $seconds, '-M', $protocol, '--random-seed', 1,
            @scripts, $node->connstr('postgres')
        ],
        '>', $run->{log}, '2>&1');
    return $run;
}

win($node);
my @runs = map { start_clients($_) } qw(simple prepared);
my ($end, $changes) = (time + $seconds, 0);
while (time < $end || $changes < @ddl) {
    $node->safe_psql('postgres', $ddl[ $changes++ % @ddl ]);
}
for my $run (@runs) {
    ok($run->{harness}->finish, "every $run->{protocol} client got its answers")
      or diag slurp_file($run->{log});
    like(slurp_file($run->{log}), qr/^number of failed transactions: 0 /m, 'with no deadlock');
    note slurp_file($run->{log}) =~ /^(number of transactions actually processed.*)/m;
}
note "$changes changes of schema; ",
  status($node, q{format('%s races, %s trials, %s evictions', races, trials, evictions)});

ok(worker_catches_up($node), 'the worker catches up');
is(status($node, 'classes <= 20 AND variants <= 40'), 't', 'the store kept to its size');

my @complaints = slurp_file($node->logfile) =~ /^.*(?:WARNING|ERROR|FATAL):.*/mg;
is(join("\n", @complaints), '', 'nothing failed or warned');
$node->safe_psql('postgres', 'SELECT pg_margin_reset()');
ok(win($node), 'a race is still won afterwards');
$node->restart;
ok(is_steered($node), 'and the store can still be saved and read');
log_is_clean($node);

done_testing;
