# A busy background worker holds up nobody, and its queue is bounded.
use strict;
use warnings;

use MarginTest;
use Operator;
use PostgreSQL::Test::Utils;
use Test::More;
use Wire;

my $node = start_node('worker', "pg_margin.review_budget = '1h'", "pg_margin.trial_burst = '1h'", "lock_timeout = '60s'");
load_trap($node);

# In the worker, stall_trial holds up each trial and stall_planning the planning before them.
sub stalls {
    my $seconds = shift;
    my $body    = "BEGIN PERFORM pg_sleep($seconds) WHERE current_setting('application_name') = ''; RETURN 0; END";
    return "CREATE OR REPLACE FUNCTION stall_trial() RETURNS int STABLE LANGUAGE plpgsql AS \$\$$body\$\$;"
      . "CREATE OR REPLACE FUNCTION stall_planning() RETURNS int IMMUTABLE LANGUAGE plpgsql AS \$\$$body\$\$;";
}

sub stalling { return trap_query() =~ s/note/note, stall_$_[0]()/r }

sub occupy_worker {
    my ($phase, $database) = @_;
    $node->safe_psql($database // 'postgres', stalls(3600) . 'SELECT pg_margin_reset();' . BACKGROUND . stalling($phase));
    return wait_for_stall();
}

sub wait_for_stall {
    $node->poll_query_until('postgres',
        q{SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'pg_margin worker' AND wait_event = 'PgSleep'})
      or die 'the worker never began';
    return;
}

sub succeeds {
    my ($command, $name) = @_;
    return is error_of($node, $command), '', $name;
}

sub end_worker {
    return $node->safe_psql('postgres',
        q{SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE backend_type = 'pg_margin worker'});
}

sub worker_recovers {
    my $after = shift;
    drain($node);
    $node->safe_psql('postgres', 'SELECT pg_margin_reset();' . BACKGROUND . trap_query());
    drain($node);
    return ok gets_winner($node, trap_query(), BACKGROUND), "the next job is done after $after";
}

for my $phase (qw(planning trial)) {
    occupy_worker($phase);
    succeeds 'BEGIN; ALTER TABLE scans ALTER note SET DEFAULT 1;' . stalls(0) . 'COMMIT',
      "ALTER TABLE interrupts a $phase";
    drain($node);
    ok gets_winner($node, stalling($phase), BACKGROUND), 'and the job is done afterwards';
}

for my $command ('CREATE INDEX CONCURRENTLY extra ON scans (note) WHERE id < 0', 'REINDEX INDEX CONCURRENTLY extra',
    'DROP INDEX CONCURRENTLY extra')
{
    occupy_worker('trial');
    succeeds stalls(0) . $command, "$command interrupts a trial";
    drain($node);
}

for my $command ('LOCK scans NOWAIT', 'SET LOCAL lock_timeout = 1; ALTER TABLE scans ALTER note SET DEFAULT 1') {
    occupy_worker('trial');
    succeeds stalls(0) . "BEGIN; $command; COMMIT", "$command does not meet the worker's lock";
    drain($node);
}

for my $command ('VACUUM (FULL, SKIP_LOCKED) scans', 'ALTER TABLE ALL IN TABLESPACE pg_default SET TABLESPACE elsewhere NOWAIT') {
    $node->safe_psql('postgres', q{SET allow_in_place_tablespaces = on; CREATE TABLESPACE elsewhere LOCATION ''}) if $command =~ /ALTER/;
    occupy_worker('trial');
    succeeds stalls(0) . $command, "$command does not meet the worker's lock";
    drain($node);
}

# The next job is queued behind one that defines a setting.
$node->safe_psql('postgres', stalls(3600) . 'SELECT pg_margin_reset(); SET app.tenant = 7;' . BACKGROUND . stalling('trial'));
wait_for_stall();
my $untenanted = trap_query() =~ s{note}{note, 1 / (current_setting('app.tenant', true) IS NULL)::int}r;
$node->safe_psql('postgres', BACKGROUND . $untenanted . ';' . stalls(0) . 'ALTER TABLE scans ALTER note SET DEFAULT 1');
drain($node);
ok gets_winner($node, $untenanted, BACKGROUND), "one job's custom setting is not left for the next";

my ($old, $builder) = map { Wire->new($node) } 1, 2;
$old->value('CREATE TABLE other (n int)');
$old->value('BEGIN; INSERT INTO other VALUES (1)');
occupy_worker('trial');
my $job_began = q{SELECT xact_start FROM pg_stat_activity WHERE backend_type = 'pg_margin worker'};
my $began = $node->safe_psql('postgres', $job_began);
$builder->start('CREATE INDEX CONCURRENTLY ON other (n)');
$node->poll_query_until('postgres', 'SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
is $node->safe_psql('postgres', "SELECT FROM pg_sleep(0.2); $job_began"), $began,
  'an index build that waits for someone else does not interrupt it';
$old->value(stalls(0) . 'COMMIT');
$builder->reply;
drain($node);
undef $_ for $old, $builder;

# A transaction that waits for a weaker lock on the table is not waiting for the worker.
occupy_worker('trial');
succeeds q{BEGIN; UPDATE scans SET note = note WHERE id = 1; ROLLBACK; ANALYZE scans}, 'writers never wait for it';
is $node->safe_psql('postgres', q{SELECT locktype FROM pg_locks WHERE locktype IN ('advisory', 'userlock')}), 'userlock',
  "its turn to race is not listed among the application's advisory locks";
is end_worker(), 't', 'the worker can be terminated';
worker_recovers('that');

occupy_worker('trial');
ok $node->stop('fast', fail_ok => 1), 'a fast shutdown ends a trial';
$node->start;
occupy_worker('trial');
ok $node->stop('smart', fail_ok => 1), 'and so does a smart one';
$node->start;
worker_recovers('a restart');

$node->safe_psql('postgres', 'CREATE DATABASE shop');
$node->safe_psql('shop',     'CREATE EXTENSION pg_margin');
load_trap($node, 'shop');
for my $command ('CREATE DATABASE copy TEMPLATE shop', 'DROP DATABASE shop') {
    occupy_worker('trial', 'shop');
    $node->safe_psql('shop', BACKGROUND . stalling('planning'));    # would bring the worker back
    succeeds $command, "$command goes ahead";
    drain($node);
}
occupy_worker('planning', 'copy');
succeeds 'ALTER DATABASE copy RENAME TO renamed', 'so does renaming a database';
worker_recovers('its database went');

$node->safe_psql('postgres', 'CREATE ROLE keeper LOGIN; ALTER DATABASE renamed OWNER TO keeper');
$node->safe_psql('renamed', stalls(3600) . 'GRANT SELECT ON scans TO keeper');
for my $command (q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'renamed'},
    'DROP DATABASE renamed WITH (FORCE)')
{
    $node->safe_psql('renamed', 'SELECT pg_margin_reset(); SET SESSION AUTHORIZATION keeper;' . BACKGROUND . stalling('trial'));
    wait_for_stall();
    succeeds "SET SESSION AUTHORIZATION keeper; $command", "its owner can run $command";
    drain($node);
}

# Each statement is a class of its own, and is queued as it is planned.
sub flood {
    my ($role, $count) = @_;
    return $node->safe_psql('postgres',
        BACKGROUND . "SET pg_margin.min_cost = 0; SET pg_margin.error_bound = 1; SET pg_margin.io_error_bound = 1; SET ROLE $role;"
          . join('', map { 'SELECT ' . 'id, ' x $_ . "note FROM scans WHERE id = 0 AND depot = 0;" } 1 .. $count)
          . 'SELECT queued FROM pg_margin_status');
}

my @roles = map { "role$_" } 1 .. 8;
$node->safe_psql('postgres', join '', map { "CREATE ROLE $_; GRANT SELECT ON scans TO $_;" } @roles);

# The worker would give up a planning after some seconds, and so make room in the queue.
occupy_worker('trial');
my @lengths = map { flood($_, 100) } @roles;
cmp_ok $lengths[0], '<', 100, 'one role cannot fill the queue';
cmp_ok $lengths[1], '>', $lengths[0], 'so another still finds room';
is $lengths[-1], $lengths[-2], 'the queue is bounded';
is $node->safe_psql('postgres', "SELECT DISTINCT outcome, reason FROM pg_margin_violations WHERE userid = '$roles[-1]'::regrole"),
  'undecided|no background worker or place in its queue is available', 'what does not fit is flagged, with the reason';

$node->safe_psql('postgres', "DROP OWNED BY $roles[0]; DROP ROLE $roles[0]; REVOKE ALL ON scans FROM $roles[1]");
end_worker();
worker_recovers('those of a dropped role and of one that lost its privileges');
unlike slurp_file($node->logfile), qr/WARNING|PANIC|terminated by signal/, 'nothing leaked or crashed';

# The keeper and logical replication's launcher leave one slot.
$node->append_conf('postgresql.conf', 'max_worker_processes = 3');
$node->restart;
occupy_worker('trial');
$node->safe_psql('postgres', BACKGROUND . trap_query() . ';' . stalls(0));
end_worker();
drain($node);
ok gets_winner($node, trap_query(), BACKGROUND), 'a job that the last worker left gets another, once its slot is free';

$node->append_conf('postgresql.conf', 'max_worker_processes = 0');
$node->restart;
$node->safe_psql('postgres', 'SELECT pg_margin_reset()');
settle($node, trap_query(), BACKGROUND);
is $node->safe_psql('postgres', 'SELECT reason, trials FROM pg_margin_violations, pg_margin_status'),
  'no background worker or place in its queue is available|0', 'with no worker to be had, no trial runs anywhere';

done_testing;
