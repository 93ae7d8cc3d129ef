# Cancels, errors and recovery conflicts get through at every stage of a rescue, and nothing leaks.
use strict;
use warnings;

use ForcedRescue;
use MarginFaults qw(log_is_clean);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $node  = start_rescue_node('faults', 'work_mem = 64kB');
my $wire  = Wire->new($node);
my $other = Wire->new($node);

# The tests' clock stands still in hang(), so no allowance ends it.
$wire->value(<<'END');
CREATE TABLE chores AS SELECT 1 AS id;
CREATE FUNCTION announce(text, text, boolean) RETURNS text STABLE LANGUAGE internal AS 'set_config_by_name';
CREATE FUNCTION hang() RETURNS void STABLE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM public.announce('application_name', 'hanging', true);
    LOOP END LOOP;
END $$;
CREATE FUNCTION caught(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE query;
    RETURN 'ran';
EXCEPTION WHEN OTHERS OR query_canceled THEN
    RETURN SQLERRM;
END $$;
END

my $nine = on_stock($wire, ACTING);

# For each stage: the step of the rescue, and the actions that make the fault strike there.
my %stages = (
    'before a pause'    => sub { (1000, for_real => $_[0]) },
    'in a pause'        => sub { (3,    in_trial => $_[0]) },
    'after a pause'     => sub { (3,    in_trial => 'SELECT 1 / 0',      for_real => $_[0]) },
    'after a takeover'  => sub { (3,    in_trial => q{SELECT public.say('hi')}, for_real => $_[0]) });

sub prepare_stage {
    my ($session, $stage, $fault) = @_;
    my ($step, %actions) = $stages{$stage}->($fault);
    act($session, %actions);
    return $session->value("SELECT pg_margin_reset(); SET pg_margin.debug_rescue_at = $step");
}

sub start_hanging {
    my ($watcher, $session, $stage, $sql) = @_;
    prepare_stage($session, $stage, 'SELECT public.hang()');
    $session->start($sql);
    for (1 .. 100 * $PostgreSQL::Test::Utils::timeout_default) {
        return if $watcher->value("SELECT application_name FROM pg_stat_activity WHERE pid = $session->{pid}") eq 'hanging';
        sleep 0.01;
    }
    die "nothing hangs $stage";
}

sub is_rescued_again {
    my ($session, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    act($session);
    return is_deeply([ rescued_at($session, 3, ACTING) ], [ $nine, 1 ], $name);
}

my $nested = 'SELECT caught($$' . ACTING . '$$)';
for my $stage (sort keys %stages) {
    for my $sql (ACTING, $nested) {
        start_hanging($other, $wire, $stage, $sql);
        $other->value("SELECT pg_cancel_backend($wire->{pid})");
        like($wire->reply, qr/^(error|row) canceling statement due to user request$/m, "a cancel gets through $stage");
    }

    prepare_stage($wire, $stage, 'SELECT public.hang()');
    like($wire->simple('SET LOCAL statement_timeout = 100;' . ACTING), qr/^error .* statement timeout\z/m,
        'and so does statement_timeout');

    prepare_stage($wire, $stage, q{SELECT 'x'::int});
    if ($stage eq 'in a pause') {
        is($wire->simple(ACTING), $nine, "a rival's error leaves the paused plan to answer");
    } else {
        like($wire->extended(ACTING, [], 0), qr/^error invalid input syntax/m, 'and an error');
        like($wire->value($nested), qr/^invalid input syntax/, 'which a function can catch');
    }
    is_rescued_again($wire, 'the next statement is rescued');
}

$wire->value('CREATE MATERIALIZED VIEW acted AS ' . ACTING . '; CREATE UNIQUE INDEX ON acted (id); ALTER FUNCTION acts PARALLEL SAFE');
my $in_parallel = join '', map { "SET LOCAL $_ = 0;" } qw(parallel_setup_cost parallel_tuple_cost min_parallel_table_scan_size);
my %ways        = (
    'a cursor'             => 'DECLARE c CURSOR FOR ' . ACTING . '; FETCH 8 c; FETCH ALL c',
    'COPY'                 => 'COPY (' . ACTING . ') TO STDOUT',
    'CREATE TABLE AS'      => 'CREATE TABLE made AS ' . ACTING,
    'a concurrent refresh' => 'REFRESH MATERIALIZED VIEW CONCURRENTLY acted');
for my $stage (sort keys %stages) {
    for my $way (sort keys %ways) {
        start_hanging($other, $wire, $stage, $ways{$way});
        $other->value("SELECT pg_cancel_backend($wire->{pid})");
        like($wire->reply, qr/^error .* user request\z/m, "a cancel stops $way $stage");
    }
    prepare_stage($wire, $stage, 'SELECT public.hang()');
    like($wire->simple("SET LOCAL statement_timeout = 100; $ways{'a cursor'}"), qr/^error .* statement timeout\z/m,
        '... and statement_timeout a cursor');
}

# Its workers are under way, and its leader has not come to the end of its part.
my $parallel = "$in_parallel SELECT count(*) FROM items WHERE acts(id)";
like(on_stock($wire, $parallel =~ s/SELECT/EXPLAIN SELECT/r), qr/Gather/, 'a plan is parallel');
prepare_stage($wire, 'in a pause', 'SELECT public.hang()');
like($wire->simple("SET LOCAL statement_timeout = 300; $parallel"), qr/^error .* statement timeout\z/m, '... and times out in a pause');
is_rescued_again($wire, 'after all of which the next statement is rescued');

# The rows are more than a socket takes, so the server is still sending when the cancel comes.
$wire->value('SET work_mem = 65536; SET pg_margin.debug_rescue_at = 1');
$wire->start(q{SELECT repeat(note, 30) FROM items WHERE id > 0});
1 until $wire->next_line =~ /^row/;
$other->value("SELECT pg_cancel_backend($wire->{pid})");
like(substr($wire->reply, -60), qr/user request\z/, "a cancel stops the sending of a trial's rows");
$wire->value('RESET work_mem');

# Stock needs no file, so no limit on files may fail the statement.
my $wide = 'SELECT note FROM items WHERE id < 700';
my $rows = on_stock($wire, $wide);
my %outcomes;
for my $limit (map { 4 * $_ } 0 .. 24) {
    $wire->value("SET temp_file_limit = $limit");
    my ($reply, $rescues) = rescued_at($wire, 1, $wide);
    $outcomes{ $reply =~ /^(error .*)/m ? $1 : length $reply != length $rows ? 'other rows' : $rescues }++;
}
is(join(',', sort keys %outcomes), '0,1', 'temp_file_limit stops a trial, and never the statement');
$wire->value('RESET temp_file_limit');

# The statement waits for its first run while hundreds of others are planned.
$wire->value(<<'END');
CREATE FUNCTION busy() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1 .. 300 LOOP EXECUTE 'SELECT FROM kinds LIMIT 1'; END LOOP;
    RETURN 10;
END $$;
CREATE FUNCTION folds_busy() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN busy(); END';
END
is_deeply([ rescued_at($wire, 8, 'SELECT id FROM items WHERE id < folds_busy() ORDER BY id') ],
    [ $nine, 1 ], 'a statement outlives those that are planned within its planning');

my $never_runs = 'SELECT 1 / 0 FROM items WHERE id IN (' . join(',', 1 .. 2000) . ')';
$wire->simple($never_runs) for 1 .. 40;
is($wire->value(q{SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'pg_margin statement' AND total_bytes > 100000}),
    8, 'few large statements wait for a run that never comes');

# Only the real clock uses the timer. The scan returns no row, so its filter is the one way in.
SKIP: {
    skip 'this server has no JIT', 1 if $wire->value('SET jit = on; SELECT pg_jit_available()') ne 't';
    $wire->value(<<'END');
CREATE FUNCTION crawls(id int) RETURNS boolean STABLE COST 0.0001 SET jit = off LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_sleep(0.01) WHERE id > 3;
    RETURN false;
END $$;
CREATE TABLE skewed AS SELECT id, 0 AS kind FROM items;
CREATE INDEX ON skewed (kind);
ANALYZE skewed;
UPDATE skewed SET kind = 1 WHERE id > 3;
SELECT pg_margin_reset();
SET jit_above_cost = 0; SET jit_optimize_above_cost = 0; SET pg_margin.debug_page_time = 0;
END
    is($wire->value('SELECT id FROM skewed WHERE crawls(id) AND kind = 0; SELECT rescues FROM pg_margin_status'),
        1, 'a filter that is compiled as the timer fires is caught all the same');
}
$wire->value('RESET ALL');

# PL/pgSQL keeps each expression that it has planned again in an ExecutorState, until the commit.
my $held = q{SELECT (SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND mode <> 'AccessShareLock'),
    (SELECT count(*) FROM pg_ls_tmpdir()), count(*) FILTER (WHERE name LIKE 'pg_margin%' OR name ~ 'Executor'),
    sum(used_bytes) FILTER (WHERE name NOT IN ('ExecutorState', 'CacheMemoryContext'))
    FROM pg_backend_memory_contexts};
my $spills = 'SELECT * FROM items WHERE id < 900 AND acts(id) ORDER BY note';
$wire->value(<<"END");
CREATE FUNCTION rescue_often(times int) RETURNS void LANGUAGE plpgsql AS \$\$
BEGIN
    FOR i IN 1 .. times LOOP
        PERFORM pg_margin_reset(), set_config('pg_margin.debug_rescue_at', (1 + 97 * i % 1500)::text, true),
            set_config('test.in_trial', (ARRAY['', 'SELECT say(''hi'')', 'SELECT 1 / 0'])[1 + i % 3], true),
            set_config('test.for_real', (ARRAY['', '', '', 'SELECT 1 / 0'])[1 + i % 4], true);
        PERFORM caught('$spills');
    END LOOP;
END \$\$
END
$wire->value("BEGIN; SELECT rescue_often(24); $held");
my @before = split /\|/, $wire->value($held);
$wire->value('SELECT rescue_often(120)');
my @after = split /\|/, $wire->value($held);
is("@after[0 .. 2]", "@before[0 .. 2]", 'many rescues in one transaction leave no lock, file or memory context');
cmp_ok($after[3] - $before[3], '<', 5_000, 'and no memory');
is($wire->simple('TRUNCATE items; ROLLBACK'), "tag TRUNCATE TABLE\ntag ROLLBACK", 'and no open scan');

$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->append_conf('postgresql.conf', 'max_standby_streaming_delay = 0');
$standby->start;
my $watcher   = Wire->new($standby);
my %conflicts = (
    lock     => [ 'BEGIN; LOCK items; SELECT txid_current(); COMMIT' ],
    snapshot => [ 'UPDATE chores SET id = id + 1', 'VACUUM chores', 'SELECT txid_current()' ]);
is_rescued_again($watcher, 'a standby rescues');

# Recovery repeats its signal, which on stock too may end the connection after the statement.
for my $case ((map { [ $_, ACTING ] } sort keys %stages), [ 'in a pause', $ways{'a cursor'} ], [ 'in a pause', $parallel ]) {
    my ($stage, $sql) = @{$case};
    for my $kind (sort keys %conflicts) {
        my ($reader, $line) = (Wire->new($standby), '');
        start_hanging($watcher, $reader, $stage, $sql);
        $other->value($_) for @{ $conflicts{$kind} };
        $line = $reader->next_line // 'error none' while $line !~ /^error/;
        is($line, 'error canceling statement due to conflict with recovery', "a $kind conflict $stage cancels the statement");
        $node->wait_for_catchup($standby, 'replay', $other->value('SELECT pg_current_wal_flush_lsn()'));
    }
}
log_is_clean($_) for $node, $standby;

done_testing;
