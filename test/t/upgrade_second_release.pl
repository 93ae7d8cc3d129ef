# The pins of release 1.1 work with its SQL objects, and are mirrored once those are updated.
use strict;
use warnings;

use Detour;
use Mirror;
use PostgreSQL::Test::Utils;
use Test::More;

my $release = $ENV{PG_MARGIN_SECOND_RELEASE}
  or plan skip_all => 'the second release is built from the git history, and only for the oldest PostgreSQL';

my $node = start_detour_node('release');

sub sql { return $node->safe_psql('postgres', shift) }

go_back_to($node, $release, '1.1');
like(status($node, 'version'), qr/^1\.1\./, 'the second release runs');
pin($node, $_) for qw(a b);
learn($node, statement($_)) for qw(c excluded);
operate($node, 'excluded', 'pg_margin_exclude(queryid)');
my ($id_of_b, $id_of_c) = map { operate($node, $_, 'queryid') } qw(b c);

restart_with_library($node);
is(steered($node, '', qw(a b c excluded)), 'a b c', "its pins, verdicts and controls hold in today's library");
is_deeply([ $node->psql('postgres', "SELECT pg_margin_release($id_of_b), pg_margin_pin($id_of_c)") ],
    [ 0, '1|1', '' ], '... where its functions work without a warning');
ok(slurp_file('sql/pg_margin--1.0--1.1.sql') eq slurp_file("$release/pg_margin--1.0--1.1.sql"), 'its SQL script is unchanged');

sql('ALTER EXTENSION pg_margin UPDATE; CREATE DATABASE restored');
ok($node->poll_query_until('postgres', 'SELECT count(*) = 3 FROM pg_margin_mirror'), 'the update mirrors them');
restore($node, 'restored', dump_of($node));
$node->safe_psql('restored', 'ANALYZE; SELECT pg_margin_sync()');
is(steered($node, "\\connect restored\n", qw(a b c)), 'a c', '... and they come through a dump');
is(controls($node, 'restored'), 'exclude', '... with the control');

done_testing;
