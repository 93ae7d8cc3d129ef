# The store has a fixed size, and keeps what matters most.
use strict;
use warnings;

use Detour;
use Test::More;

my $node = start_detour_node('eviction', 'pg_margin.max_classes = 20');
my $query = newest();
my $check_all = 'SET pg_margin.mode = observe; SET pg_margin.min_cost = 0;';

# The length of the target list makes each a class of its own.
sub classes {
    return join '', map { 'SELECT id' . ', depot' x $_ . ' FROM parcels WHERE id < 0;' } @_;
}

learn($node, $query);
routes($node, $check_all . classes(1 .. 100));
is(status($node, 'classes <= 20, evictions >= 80'), 't|t', 'classes beyond max_classes are evicted');
is(violation($node, "count(*) FILTER (WHERE regexp_count(query, 'depot') = 100)"), 1, 'the newest has found room');
ok(is_steered($node, $query), 'a verdict that saves time stays');

routes($node, $check_all . join '', map { classes(1 .. 15) =~ s/< 0/< -$_/gr } 1 .. 8);
is(status($node, 'variants <= 40'), 't', 'so are sets of constants');
ok(is_steered($node, $query), '... and the verdict still stays');

$node->append_conf('postgresql.conf', 'pg_margin.max_classes = 200');
$node->restart;
routes($node, $check_all . classes(1 .. 100));
cmp_ok(status($node, 'classes'), '>', 100, 'a larger store holds them all');
$node->append_conf('postgresql.conf', 'pg_margin.max_classes = 20');
$node->restart;
is(status($node, 'classes BETWEEN 1 AND 20'), 't', 'a saved store is cut down to a smaller size');
ok(is_steered($node, $query), '... without losing the verdict');

forget($node);
is(status($node, 'classes, variants, evictions, checks'), '0|0|0|0', 'a reset empties the store and its counters');

done_testing();
