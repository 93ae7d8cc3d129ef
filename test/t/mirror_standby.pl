# Pins and controls reach a standby, with or without the library, and are current after a promotion.
use strict;
use warnings;

use Detour;
use MarginFaults qw(log_is_clean);
use Mirror;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = start_detour_node('primary', 'pg_margin.save_interval = 1h');

sub sql { return $primary->safe_psql('postgres', shift) }

sub standby_named {
    my ($name, $setting) = @_;
    my $node = PostgreSQL::Test::Cluster->new($name);
    $node->init_from_backup($primary, 'base', has_streaming => 1);
    $node->append_conf('postgresql.conf', $setting);
    $node->start;
    return $node;
}

sub mirrored { return shift->safe_psql('postgres', 'SELECT string_agg(kind, \' \' ORDER BY kind) FROM pg_margin_mirror') }

pin($primary, $_) for qw(a b);
$primary->backup('base');
my $standby = standby_named('standby', '');
my $bare    = standby_named('bare',    "shared_preload_libraries = ''");

# ---- The calls are as released ----

learn($primary, statement('c'));
is(operate($primary, 'c', 'pg_margin_pin(queryid), txid_current_if_assigned()', 'BEGIN READ ONLY;'),
    '1|', "a pin writes nothing in its caller's transaction");
is(mirrored($primary), 'pin pin pin', '... is mirrored when the call returns, and outlasts a rollback');

# ---- A standby follows ----

ok($standby->poll_query_until('postgres', q{SELECT count(*) = 3 FROM pg_margin_verdicts WHERE state = 'pinned'}),
    'a standby takes a new pin unasked');
is(steered($standby, '', qw(a b c d)), 'a b c', '... which steers');

my $session = $standby->background_psql('postgres');
$session->query_safe('SET pg_margin.trial_budget = 0; SET client_min_messages = warning; PREPARE a AS ' . statement('a'));
like($session->query_safe('EXPLAIN EXECUTE a'), qr/parcels_depot/, 'a plan is cached there');
operate($primary, 'a', 'pg_margin_release(queryid)');
is(synced($standby, $primary), 'b c', 'a release reaches a pin that came with the base backup');
like($session->query_safe('EXPLAIN EXECUTE a'), qr/parcels_pkey/, '... and the cached plan');
$session->quit;

operate($primary, 'b', 'pg_margin_pin(queryid, any_constants => true)');
sql('SELECT pg_margin_exclude(1), pg_margin_reject(2), pg_margin_reject(1, 10)');
synced($standby, $primary);
is(routes($standby, 'SET pg_margin.trial_budget = 0;' . statement('b', -1)), 'F', 'so does any_constants');
is(controls($standby), 'exclude reject reject', '... and controls');
sql('SELECT pg_margin_release(1, 10)');
synced($standby, $primary);
is(controls($standby), 'exclude reject', '... and their release');

# ---- What is the standby's own ----

pin($standby, 'own');
operate($standby, 'c', 'pg_margin_release(queryid)');
pin($primary, 'd');
is(synced($standby, $primary), 'b d own', "a standby's own pin and release outlast the primary's changes");
is(pinned($primary), 'b c d', '... and are not sent back');
for my $where (qw(on memory)) {
    sql("ALTER SYSTEM SET pg_margin.keep_constants = $where; SELECT pg_reload_conf()");
    $primary->poll_query_until('postgres', "SELECT current_setting('pg_margin.keep_constants') = '$where'");
    sql('SELECT pg_margin_sync()');
    is(synced($standby, $primary), 'b d own', "... also when the same pins are written again with keep_constants = $where");
}

$standby->stop;
operate($primary, 'd', 'pg_margin_release(queryid)');
pin($primary, 'e');
$standby->start;
is(synced($standby, $primary), 'b e own', 'a standby catches up on what it missed');

sql('CREATE DATABASE late');
$primary->safe_psql('late', 'CREATE EXTENSION pg_margin; SELECT pg_margin_exclude(3)');
ok($standby->poll_query_until('postgres', 'SELECT count(*) = 1 FROM pg_margin_controls WHERE queryid = 3'),
    'it follows a database that is newer than itself');
sql('DROP DATABASE late');

# ---- Without the library ----

replayed_by($bare, $primary);
is(mirrored($bare), 'exclude pin pin pin reject', 'a standby without the library replays the mirror');
my ($dumped) = run_command([ 'pg_restore', '-f', '-', dump_of($bare) ]);
like($dumped, qr/^COPY public.parcels/m, '... and can be dumped');

# ---- Promotion ----

$standby->safe_psql('postgres', 'SELECT pg_wal_replay_pause()');
operate($primary, 'e', 'pg_margin_release(queryid)');
pin($primary, 'f');
sql('SELECT pg_margin_release(2)');
$primary->stop;
$standby->promote;
ok( $standby->poll_query_until(
        'postgres', q{SELECT string_agg(substring(query FROM 'of (\w+)'), ' ' ORDER BY query) = 'b f own' FROM pg_margin_mirror}),
    "a promoted standby mirrors the primary's last word and its own");
is(steered($standby, '', qw(a b d e f own)), 'b f own', '... and runs on them');
is(controls($standby), 'exclude', '... and on the last controls');
operate($standby, 'f', 'pg_margin_release(queryid)');
is(mirrored($standby), 'exclude pin pin', '... and goes on mirroring');

$bare->promote;
$bare->append_conf('postgresql.conf', "shared_preload_libraries = 'pg_margin'");
$bare->restart;
$bare->safe_psql('postgres', 'SELECT pg_margin_sync()');
is(pinned($bare), 'b c f', 'one that gets the library only then has the last pins, not those of its base backup');
log_is_clean($_) for $primary, $standby, $bare;

done_testing;
