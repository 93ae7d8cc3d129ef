# A clean restart keeps the store. A crash keeps the operator's word and what was last saved.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(usleep);

my $node = start_trap_node('crash', WHOLE_RACES, 'restart_after_crash = on', 'pg_margin.save_interval = 1h');
my $unpinned = 'SELECT note, id FROM scans WHERE depot = 0 ORDER BY id DESC LIMIT 5';
my $states = 'SELECT string_agg(state, \' \' ORDER BY query) FROM pg_margin_verdicts';

sub crash_backend {
    my ($session, $pid) = @_;
    my $offset = -s $node->logfile;
    kill 'KILL', $pid;
    $node->wait_for_log(qr/ready to accept connections/, $offset);
    $session->{run}->kill_kill if $session;
    return;
}

sub only_the_pin_is_left {
    my ($event) = @_;
    is($node->safe_psql('postgres', $states), 'pinned', "after $event, only the pin is left");
    ok(is_steered($node), 'and it steers');
    is($node->safe_psql('postgres', 'SELECT queryid, control FROM pg_margin_controls ORDER BY 1'),
        "1|exclude\n2|reject", 'exclusions and rejections are kept');
    return;
}

win($node);
$node->safe_psql('postgres',
    'SELECT pg_margin_pin(queryid), pg_margin_exclude(1), pg_margin_reject(2) FROM pg_margin_verdicts');
win($node, $unpinned);
$node->restart;
ok(is_steered($node) && is_steered($node, $unpinned), 'verdicts survive a clean restart');

crash_backend(start_stalled_trial($node, trap_query_with('stall(id)')));
only_the_pin_is_left('kill -9 of a connection in a trial');
ok(win($node, $unpinned), 'what was forgotten is learned again');

crash_backend(undef, start_stalled_worker($node));
only_the_pin_is_left('kill -9 of the worker');
is(status($node, 'queued'), 0, 'the queue does not wait for the dead worker');

win($node, $unpinned);
$node->kill9;

# In a container nobody may reap it. The new postmaster still waits for the old one's children.
unlink $node->data_dir . '/postmaster.pid', $node->host . '/.s.PGSQL.' . $node->port . '.lock';
for (1 .. 10 * $PostgreSQL::Test::Utils::timeout_default) {
    last if $node->start(fail_ok => 1);
    usleep(100_000);
}
only_the_pin_is_left('kill -9 of the postmaster');

$node->safe_psql('postgres', 'SELECT pg_margin_release(queryid) FROM pg_margin_verdicts');
my $session = $node->background_psql('postgres');
crash_backend($session, $session->query_safe('SELECT pg_backend_pid()'));
unlike($node->safe_psql('postgres', $states), qr/pinned/, 'a pin that was released does not come back');

sub crash_after {
    my $commands = shift;
    $node->safe_psql('postgres', $commands);
    my $victim = $node->background_psql('postgres');
    return crash_backend($victim, $victim->query_safe('SELECT pg_backend_pid()'));
}

sub save_verdict {
    $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
    win($node) or die 'no verdict';
    return $node->safe_psql('postgres', 'SELECT pg_margin_sync()');
}

save_verdict();
crash_after(join '', map { "SELECT pg_margin_$_(queryid) FROM pg_margin_verdicts;" } qw(reject release));
is($node->safe_psql('postgres', $states), 'withdrawn', 'nor does a verdict whose rejection was lifted');

save_verdict();
$node->safe_psql('postgres', 'SELECT pg_margin_reset()');
win($node);
$node->stop('immediate');
$node->start;
is($node->safe_psql('postgres', $states), '', 'an immediate shutdown saves nothing, as entries may be half changed');

win($node);
unlink $node->data_dir . '/pg_stat/pg_margin.stat';
crash_after('SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts; SELECT pg_margin_reset()');
is($node->safe_psql('postgres', 'SELECT coalesce(sum(calls), 0) FROM pg_margin_savings'), 0, "a reset holds for a pin's class too");

done_testing;
