# pg_upgrade within a major version gives functions new OIDs, and so their statements new query ids.
# The extension is of an earlier version; upgrade_major_version.pl has the current one.
use strict;
use warnings;

use Detour;
use MarginFaults qw(log_is_clean);
use Mirror;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $old = start_detour_node('old');
$old->safe_psql('postgres', "DROP EXTENSION pg_margin; CREATE EXTENSION pg_margin VERSION '1.2'");
pin($old, 'a');
learn($old, statement('excluded'));
operate($old, 'excluded', 'pg_margin_exclude(queryid)');
$old->safe_psql('postgres', 'SELECT pg_margin_exclude(1), pg_margin_sync()');
my $old_id = operate($old, 'a', 'queryid');
$old->stop;

my $new = PostgreSQL::Test::Cluster->new('new');
$new->init;
$new->append_conf('postgresql.conf', join "\n", slurp_file($old->data_dir . '/postgresql.conf') =~ /^((?:shared_preload|pg_margin|enable_|jit).*)/mg);
upgrade($old, $new);
$new->start;
is($new->safe_psql('postgres', 'ANALYZE; SELECT pg_margin_sync()'), 0, 'nothing waits');
isnt(operate($new, 'a', 'queryid'), $old_id, 'a pin has its new query id');
is(steered($new, '', 'a'), 'a', '... and steers');
is(learn($new, statement('excluded')), 'S' x 7, 'an exclusion holds');
is($new->safe_psql('postgres', 'SELECT count(*) FROM pg_margin_controls WHERE queryid = 1'), 1, 'one without a text keeps its id');
is($new->safe_psql('postgres', 'ALTER EXTENSION pg_margin UPDATE; SELECT count(*) FROM pg_margin_buckets'), 7, 'the update follows');
log_is_clean($_) for $old, $new;

done_testing;
