# The bound is the error that execution shows, and waiting is no error.
use strict;
use warnings;

use Detour;
use Test::More;

my $node = start_detour_node('learned', 'pg_margin.error_bound = 0.05', 'pg_margin.io_error_bound = 0.5');
my $query = newest();
my $observe = 'SET pg_margin.mode = observe;';

sub outcome { return $node->safe_psql('postgres', 'SELECT outcome FROM pg_margin_decisions') }

is(routes($node, "SET pg_margin.learn_bound = off;" . "$query;" x 4), 'SSSS', 'a fixed bound misses the fast plan');
is(outcome(), 'clear', '... which is costed far higher');

forget($node);
like(learn($node, $query), qr/^S+F+$/, 'a statement estimated cheap that ran long gets a bound that reaches it');
is(violation($node, 'margin > 0.9, bound >= margin'), 't|t', '... as the view shows');

forget($node);
is(errors_of($node, "$observe SET pg_margin.on_violation = error;" . "$query;" x 4),
    '', 'a learned bound never makes a statement fail');
is(violation($node, 'outcome, bound > 0.9'), 'undecided|t', '... though observe learns it too');
is(errors_of($node, 'SET pg_margin.on_violation = warning; SET pg_margin.trial_budget = 0;' . "$query;" x 4),
    '', '... or warn');

forget($node);
routes($node, "$observe SET pg_margin.error_bound = 1; SET pg_margin.learn_bound = off;" . "$query;" x 2);
is(outcome(), 'tiebreak', 'estimated I/O dismisses the fast plan');
routes($node, "$observe SET pg_margin.error_bound = 1;" . "$query;" x 2);
is(outcome(), 'undecided', '... until the misestimate widens its bound');

$node->safe_psql('postgres', 'CREATE ROLE alice; CREATE ROLE bob; CREATE DATABASE other');
$node->safe_psql('other', 'CREATE EXTENSION pg_margin');
routes($node, "$observe SET ROLE alice;" . "$query;" x 2);

sub bound_of {
    my ($role, $database) = @_;
    return $node->safe_psql($database, "SET ROLE $role; SELECT learned_bound FROM pg_margin_status");
}
cmp_ok(bound_of('alice', 'postgres'), '>', 0.05, 'a role learns a bound');
is(bound_of('bob', 'postgres'), 0.05, "... which is not another role's");
is(bound_of('alice', 'other'), 0.05, '... nor its own in another database');

# Each statement waits for longer than min_duration, and works for a small part of it.
my $patient = "$observe SET pg_margin.debug_page_time = 0; SET pg_margin.min_duration = 300;";
forget($node);
my $holder = $node->background_psql('postgres');
my $waiter = $node->background_psql('postgres');
my $update = 'UPDATE parcels SET note = note WHERE id = 7';
$holder->query_safe("SET pg_margin.mode = off; BEGIN; $update");
$waiter->query_until(qr/started/, "$patient\n\\echo started\n$update;\n");
ok( $node->poll_query_until(
        'postgres', "SELECT count(*) > 0 FROM pg_locks WHERE waitstart < clock_timestamp() - interval '500ms'"),
    'a statement waits for a row lock');
$holder->query_safe('COMMIT');
$waiter->query_safe($update);
is(status($node, 'classes, learned_bound'), '0|0.05', '... and is not taken to have run long');
$holder->quit;
$waiter->quit;

my $wide = "SELECT repeat('.', 1000) FROM parcels WHERE id > 0";
$node->safe_psql('postgres', "$patient\n\\copy ($wide) TO PROGRAM 'sleep 0.6; cat >/dev/null'");
is(status($node, 'classes, learned_bound'), '0|0.05', 'nor is one that waits for its client to read');
$node->safe_psql('postgres', "$patient BEGIN; DECLARE c CURSOR FOR $wide; FETCH c; SELECT pg_sleep(0.4); FETCH c; COMMIT");
is(status($node, 'classes, learned_bound'), '0|0.05', '... or to fetch');

done_testing();
