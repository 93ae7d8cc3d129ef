# pg_upgrade from the oldest PostgreSQL to the newest, whose query ids differ, carries the pins.
use strict;
use warnings;

use Detour;
use File::Basename qw(dirname);
use MarginFaults qw(log_is_clean);
use Mirror;
use PostgreSQL::Test::Cluster;
use Test::More;

my $old_bindir = $ENV{PG_MARGIN_OLD_BINDIR}
  or plan skip_all => 'a second PostgreSQL is installed only for the tests of the newest: use PG=18';

sub new_node {
    my $node = PostgreSQL::Test::Cluster->new(@_);
    $node->init(extra => [qw(-E UTF8 --no-locale --data-checksums)]);
    $node->append_conf(
        'postgresql.conf', join "\n", "shared_preload_libraries = 'pg_margin, pg_stat_statements'", 'jit = off', 'enable_bitmapscan = off',
        map { "pg_margin.$_" } 'debug_page_time = 0.01', 'rescue = off', 'learning_share = -1', 'mode = resolve',
        'error_bound = 1', 'io_error_bound = 1', 'trial_budget = 1min', 'search_budget = 1min', 'min_duration = 1ms');
    return $node;
}

my $old = new_node('old', install_path => dirname($old_bindir));
$old->start;
$old->safe_psql('postgres', 'CREATE EXTENSION pg_margin; CREATE ROLE clerk');
load_detour($old, 'postgres');
pin($old, $_) for qw(a b gone);
pin($old, 'clerk', 'SET ROLE clerk;');
operate($old, 'b',    'pg_margin_pin(queryid, any_constants => true)');
operate($old, 'gone', 'pg_margin_release(queryid)');
learn($old, statement('excluded'));
operate($old, 'excluded', 'pg_margin_exclude(queryid)');
direct_every_kind($old);
my $old_id = operate($old, 'a', 'queryid');
$old->stop;

my $new = new_node('new');
upgrade($old, $new, $old_bindir);
$new->start;
ok($new->poll_query_until('postgres', q{SELECT count(*) = 9 FROM pg_margin_verdicts WHERE state = 'pinned'}),
    'the pins are back unasked');
is($new->safe_psql('postgres', 'SELECT pg_margin_sync()'), 0, '... and nothing waits');
isnt(operate($new, 'a', 'queryid'), $old_id, '... under new query ids');
is(steered($new, '', qw(a b clerk gone)), 'a b', 'they steer');
is(steered($new, 'SET ROLE clerk;', qw(a clerk)), 'clerk', '... each for its own role');
is(routes($new, 'SET pg_margin.trial_budget = 0;' . statement('b', -1)), 'F', '... for any constants');
is(learn($new, statement('excluded')), 'S' x 7, 'an exclusion holds');
every_kind_holds($new, '');
log_is_clean($_) for $old, $new;

done_testing;
