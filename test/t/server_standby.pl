# A hot standby checks and races on its own, gives way to recovery, and can be promoted.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = start_trap_node('primary', WHOLE_RACES, 'pg_margin.save_interval = 1h');
my $pinned = 'SELECT note, id FROM scans WHERE depot = 0 ORDER BY id DESC LIMIT 5';
my $stalled = trap_query_with('stall(id)');

win($primary, $pinned);
$primary->safe_psql('postgres',
    'SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts; CREATE TABLE chores AS SELECT 1 AS id');
$primary->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'backup', has_streaming => 1);
$standby->append_conf('postgresql.conf', 'max_standby_streaming_delay = 0');
$standby->start;

sub replicate {
    $primary->safe_psql('postgres', shift);
    return $primary->wait_for_catchup($standby, 'replay', $primary->lsn('insert'));
}

ok(is_steered($standby, $pinned), 'a base backup brings the pins');
like(error_of($standby, CHECK_ALL . 'SET pg_margin.on_violation = error;' . trap_query()),
    qr/ERROR:  choice between two plans is undecided/, 'a standby raises a violation');
is($standby->safe_psql('postgres', q{SELECT count(*) FROM pg_margin_violations WHERE outcome = 'undecided'}),
    1, 'and keeps its record');
like($standby->safe_psql('postgres', 'SELECT outcome FROM pg_margin_review()'),
    qr/^measured/, 'it reviews');
$standby->safe_psql('postgres', 'SELECT pg_margin_reset()');
ok(win($standby, undef, BACKGROUND), 'its worker wins a race');
$standby->safe_psql('postgres', 'SELECT pg_margin_reset()');
ok(win($standby), 'and so does a connection');
ok(!is_steered($primary), 'which the primary does not hear of');

my $session = $standby->background_psql('postgres');
$session->query_safe(RESOLVE . 'PREPARE newest AS ' . trap_query() . '; EXECUTE newest');
replicate('DROP INDEX scans_depot_id; SELECT txid_current()');
is(ids_in($session->query_safe('EXECUTE newest')), trap_ids(), 'a replayed DROP INDEX reaches a cached plan');
$session->quit;
replicate('CREATE INDEX scans_depot_id ON scans (depot, id); SELECT txid_current()');

# In a subtransaction of the user's own, a conflict would end the connection.
my %conflicts = (
    lock => 'BEGIN; LOCK scans; SELECT txid_current(); COMMIT',
    snapshot => 'UPDATE chores SET id = id + 1; VACUUM chores; SELECT txid_current()');
for my $kind (sort keys %conflicts) {
    ($session) = start_stalled_trial($standby, $stalled);
    replicate($conflicts{$kind});
    like((finish_query($session))[1], qr/ERROR:  canceling statement due to conflict with recovery/,
        "a $kind conflict in a trial cancels the statement");
    is($session->query_safe('SELECT 1 FROM pg_sleep(0.05)'), 1, 'and the connection lives');
    $session->quit;
}

my $pid = start_stalled_worker($standby);
$standby->safe_psql('postgres', 'SELECT pg_margin_reset()');
replicate($conflicts{lock});
ok(worker_catches_up($standby), 'the worker gives way to recovery too');

($session, $pid) = start_stalled_trial($standby, $stalled);
is($standby->safe_psql('postgres', "SELECT pg_terminate_backend($pid, 180000)"),
    't', 'terminate ends a trial on a standby');
$session->{run}->kill_kill;

($session, $pid) = start_stalled_trial($standby, $stalled);
win($standby);
$standby->promote;
ok(is_steered($standby), 'verdicts survive a promotion');
$standby->safe_psql('postgres', "SELECT pg_cancel_backend($pid)");
like((finish_query($session))[1], qr/user request/, 'a trial that spans it can be canceled');
is($session->query_safe('INSERT INTO chores VALUES (7) RETURNING id'), 7, 'and its connection can write');
$session->quit;
$standby->safe_psql('postgres', 'SELECT pg_margin_reset()');
ok(win($standby), 'the new primary races');
log_is_clean($_) for $primary, $standby;

done_testing;
