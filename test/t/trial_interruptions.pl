# The user's cancel, timeout and terminate get through a trial, and our timer stays inside it.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_trap_node('interrupts', WHOLE_RACES);
my $stalled = trap_query_with('stall(id)');
my $explicit = "SELECT FROM pg_margin_explain('$stalled', true)";
my $state = q{SELECT current_setting('transaction_read_only'), current_setting('log_min_messages'),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'userlock'), pg_sleep(0.05)};

for my $case ([ 'a statement', $stalled ], [ 'pg_margin_explain', $explicit ]) {
    my ($name, $sql) = @{$case};
    my ($session, $pid) = start_stalled_trial($node, $sql);
    $node->safe_psql('postgres', "SELECT pg_cancel_backend($pid)");
    like((finish_query($session))[1], qr/ERROR:  canceling statement due to user request/,
        "a cancel stops the trials of $name");
    is($session->query_safe($state), 'off|warning|0|', 'and leaves no setting, lock or timer');
    $session->quit;
}

my ($session, $pid) = start_stalled_trial($node, $stalled, 'BEGIN; SAVEPOINT before;');
$node->safe_psql('postgres', "SELECT pg_cancel_backend($pid)");
like((finish_query($session))[1], qr/user request/, 'a cancel gets through inside a savepoint');
is($session->query_safe('ROLLBACK TO before; SELECT count(*) FROM scans; COMMIT'),
    150000, 'and the transaction can go on');
$session->quit;

($session, $pid) = start_stalled_trial($node, $stalled);
my ($out, $err) = output_of($node, RACE_ALL . $stalled);
is(ids_in($out), trap_ids(), 'another connection does not wait for the one that is racing');
is(skipped($node, 'busy'), 1, 'and pg_margin_status says why it was not checked');
my $offset = -s $node->logfile;
is($node->safe_psql('postgres', "SELECT pg_terminate_backend($pid, 180000)"),
    't', 'terminate ends a connection in a trial');
like(slurp_file($node->logfile, $offset), qr/FATAL:  terminating connection due to administrator/,
    'which is logged although trials are silent');
$session->{run}->kill_kill;
is($node->safe_psql('postgres', q{SELECT count(*) FROM pg_locks WHERE locktype = 'userlock'}),
    0, 'the next connection may race the class');

my $parallel = join ';', map { "SET $_" } 'max_parallel_workers_per_gather = 2',
  'parallel_setup_cost = 0', 'parallel_tuple_cost = 0', 'parallel_leader_participation = on';
($session, $pid) =
  start_stalled_trial($node, 'SELECT max(note) FROM scans WHERE depot = 0 AND stall(id)', $parallel);
ok( $node->poll_query_until(
        'postgres', "SELECT count(*) > 0 FROM pg_stat_activity WHERE leader_pid = $pid"),
    'a trial can have parallel workers');
$node->safe_psql('postgres', "SELECT pg_cancel_backend($pid)");
like((finish_query($session))[1], qr/user request/, 'a cancel stops it');
is($node->safe_psql('postgres', "SELECT count(*) FROM pg_stat_activity WHERE leader_pid = $pid"),
    0, 'and its workers');
$session->quit;

# The deadlines fall in searches, in trials, between them, and beside our own timer.
my @deadlines = map { 2 * $_ } 1 .. 40;
(undef, $err) = output_of($node,
    RACE_ALL . join '', map { "SET statement_timeout = $_; $explicit; RESET statement_timeout;\n" } @deadlines);
is(scalar(grep { /ERROR/ && !/due to statement timeout/ } split /\n/, $err),
    0, 'statement_timeout is reported as itself') or diag $err;
cmp_ok(scalar(() = $err =~ /statement timeout/g), '>=', scalar @deadlines, 'and is never swallowed');

$node->safe_psql(
    'postgres', q{
    CREATE FUNCTION stubborn(id int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
    BEGIN
        LOOP
            BEGIN
                RETURN stall(id);
            EXCEPTION WHEN query_canceled THEN
                CONTINUE;
            END;
        END LOOP;
    END $$;
    CREATE FUNCTION nap(id int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_sleep(0.02);
        RETURN true;
    END $$});
for my $function (qw(stall stubborn)) {
    my $query = trap_query_with("$function(id)");
    ($out, $err) = output_of($node,
        RACE_ALL . join '',
        map { "SET pg_margin.trial_budget = $_; SELECT FROM pg_margin_reset(); $query; SELECT pg_sleep(0.01);\n" } 2 .. 21);
    is($err, '', "our timer never reaches the user's statement ($function)");
    is(ids_in($out), join(' ', (trap_ids()) x 20), 'which gets its rows');
    is(status($node, 'trials > 0'), 't', 'after trials that were cut off');
}

# Stock takes 0.1 s. A race, whose trials all hang, would take the whole budget.
$node->safe_psql('postgres', 'SELECT pg_margin_reset()');
my $slow = trap_query_with('stall(id) AND nap(id)');
($out, $err) = output_of($node, RACE_ALL . "SET statement_timeout = '5s'; $slow;");
is($err, '', 'a race leaves its statement the time to finish within statement_timeout');

($session, $pid) = start_stalled_trial($node, $stalled);
$node->safe_psql('postgres', "SELECT pg_cancel_backend($pid)");
finish_query($session);
is(ids_in($session->query_safe($stalled)), trap_ids(), 'after a canceled race, the next execution does not wait as long');
$session->quit;

for my $stop (qw(pg_cancel_backend pg_terminate_backend)) {
    $pid = start_stalled_worker($node);
    $node->safe_psql('postgres', "SELECT pg_margin_reset(); SELECT $stop($pid)");
    ok(worker_catches_up($node), "$stop stops the worker's trial");
}
ok(win($node, undef, BACKGROUND), 'a new worker takes the next job');

start_stalled_worker($node);
($session) = start_stalled_trial($node, $explicit);
ok($node->stop('fast'), "a fast shutdown waits for neither a connection's trial nor the worker's");
$session->{run}->kill_kill;
log_is_clean($node);

done_testing;
