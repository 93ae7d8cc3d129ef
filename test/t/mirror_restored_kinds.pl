# Forces, freezes, and the pins of statements that cannot be run again by themselves, come through a
# dump and reach a standby.
use strict;
use warnings;

use Detour;
use MarginFaults qw(log_is_clean);
use Mirror;
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = start_detour_node('kinds', "shared_preload_libraries = 'pg_margin, pg_stat_statements'");

sub restored_as {
    my $database = shift;
    $node->safe_psql('postgres', "SELECT pg_margin_sync(); CREATE DATABASE $database");
    restore($node, $database, dump_of($node));
    return $node->safe_psql($database, 'ANALYZE; SELECT pg_margin_sync()');
}

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;

$node->safe_psql('postgres', 'CREATE ROLE clerk');
direct_every_kind($node);
is(restored_as('restored'), 0, 'nothing waits after a restore');
every_kind_holds($node, "\\connect restored\n");

$node->wait_for_catchup($standby, 'replay', $node->lsn('flush'));
$standby->promote;
$standby->safe_psql('postgres', 'SELECT pg_margin_sync()');
every_kind_holds($standby, '');

$node->append_conf('postgresql.conf', 'pg_margin.keep_constants = on');
$node->restart;
pin($node, 'a');
$node->safe_psql('postgres', 'CREATE INDEX parcels_id ON parcels (id); ALTER TABLE parcels DROP CONSTRAINT parcels_pkey');
is(restored_as('changed'), 0, 'a pin does not wait for an index that it only forbids');
is(steered($node, "\\connect changed\n", 'a'), 'a', '... and steers');

$node->append_conf('postgresql.conf', 'pg_margin.keep_constants = off');
$node->reload;
ok( $node->poll_query_until(
        'postgres', q{SELECT bool_and(coalesce(statement ? 'blank', true) AND position('''of a''' IN record) = 0) FROM _pg_margin.mirror}),
    'keep_constants = off takes the constants out of the mirror');
is(restored_as('secret'), 0, '... and still nothing waits');
is(steered($node, "\\connect secret\n", 'a'), 'a', '... and the pin steers');
log_is_clean($_) for $node, $standby;

done_testing;
