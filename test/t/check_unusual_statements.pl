# Statements that are checked although they look as if they could not be.
use strict;
use warnings;

use Detour;
use MarginFaults qw(skipped);
use Test::More;

my $node = start_detour_node('unusual');
$node->safe_psql('postgres',
        'CREATE FUNCTION latest(wanted int) RETURNS SETOF int STABLE LANGUAGE sql AS $$' . newest('wanted') . '$$;'
      . q{CREATE FUNCTION names() RETURNS SETOF name STABLE LANGUAGE sql AS 'SELECT relname FROM pg_class WHERE oid = 1259'});

like(learn($node, 'SELECT * FROM latest(0)'), qr/^SF+$/, 'an inlined set-returning function is mended');
like(verdict($node, 'difference'), qr/parcels_depot.* instead of .*parcels_pkey/, '... and its verdict names the indexes');
is(routes($node, 'SELECT * FROM latest(0)'), 'F', '... in the next connection too');
like(routes($node, 'PREPARE p (int) AS SELECT * FROM latest($1);' . 'EXECUTE p(0);' x 15),
    qr/^S+F{12,}$/, '... and when it is prepared');

forget($node);
is(errors_of($node, 'SET pg_margin.min_cost = 0; SET pg_margin.on_violation = error; SET pg_margin.mode = observe; SELECT * FROM names()'),
    '', 'one that reads only catalogs is left alone');
is(status($node, 'checks'), 0, '... unchecked');

forget($node);
my $dear = 'SET jit = off; SET cpu_operator_cost = 1e13; SET cpu_tuple_cost = 1e13; SET cpu_index_tuple_cost = 1e13;';
like(learn($node, newest(), $dear), qr/F{5}$/, 'a plan that costs over 1e10 is mended');
cmp_ok($node->safe_psql('postgres', 'SELECT min(cost) FROM pg_margin_decisions'), '>', 1e10, '... at its own cost');
is(skipped($node, 'disabled_node'), 0, '... and not taken for a disabled one');

done_testing();
