# The worker leaves the CPUs to callers. On the tests' clock it would see no load, so this runs on the real one.
use strict;
use warnings;

use MarginTest;
use Operator;
use Test::More;

my $node = start_node('busy', map { "pg_margin.$_" } 'debug_page_time = 0', 'review_budget = 1h', 'trial_burst = 1h');
load_trap($node);

# A trial sleeps until the sequence is used, and then computes for ever.
$node->safe_psql('postgres', q{
CREATE SEQUENCE woken;
CREATE FUNCTION stall() RETURNS int STABLE LANGUAGE plpgsql AS $$
BEGIN
    WHILE current_setting('application_name') = '' LOOP
        PERFORM pg_sleep(1) FROM woken WHERE NOT is_called;
    END LOOP;
    RETURN 0;
END $$});

my $worker = q{FROM pg_stat_activity WHERE backend_type = 'pg_margin worker'};
$node->safe_psql('postgres', BACKGROUND . trap_query() =~ s/note/note, stall()/r);

# Its first trials are so short that starting them is most of their time, and that is work.
$node->poll_query_until('postgres', "SELECT count(*) = 1 $worker AND wait_event = 'PgSleep' AND now() - xact_start > '5 s'")
  or die 'the worker never began';
my $pid = $node->safe_psql('postgres', "SELECT pid $worker");

my $callers = int(`nproc` / 2) + 1;
plan skip_all => 'this machine has too many CPUs to fill' if $callers > 64;
my @callers = map {
    IPC::Run::start([ 'psql', '-X', '-d', $node->connstr('postgres'), '-c', 'DO $$BEGIN LOOP END LOOP; END$$' ], '2>', \my $error)
} 1 .. $callers;
my $spinning = q{FROM pg_stat_activity WHERE query LIKE 'DO%'};
$node->poll_query_until('postgres', "SELECT count(*) = $callers $spinning") or die 'the callers never began';

is $node->safe_psql('postgres', "SELECT pg_sleep(1); SELECT pid $worker"), "\n$pid", 'a job that only waits is in nobody\'s way';
$node->safe_psql('postgres', q{SELECT nextval('woken')});
ok worker_catches_up($node), 'one that computes gives way';

$node->safe_psql('postgres', "SELECT pg_cancel_backend(pid) $spinning");
$_->finish for @callers;

done_testing;
