# A hot statement under both thresholds runs on a lease. It is still counted and still watched.
use strict;
use warnings;

use Detour;
use Test::More;

my $node = start_detour_node('hot', 'pg_margin.min_duration = 10ms', 'pg_margin.learn_bound = off');
my $observe = 'SET pg_margin.mode = observe;';

sub quick { return 'SELECT id FROM parcels WHERE depot = 1 AND id > ' . (shift // 4990) . ' LIMIT 1' }

sub checked {
    my $statement = shift;
    return "SET pg_margin.min_duration = 0; $statement; RESET pg_margin.min_duration;";
}

sub quiet_plannings { return status($node, "coalesce(skipped->>'below_thresholds', '0')") }

sub calls {
    return $node->safe_psql('postgres',
        'SELECT (SELECT calls FROM pg_margin_violations), (SELECT sum(calls) FROM pg_margin_decisions)');
}

sub make_known {
    forget($node);
    return $node->safe_psql('postgres', $observe . checked(quick()));
}

make_known();
$node->safe_psql('postgres', $observe . (quick() . ';') x 1000);
cmp_ok(quiet_plannings(), '>', 500, 'a variant at rest is planned as a quiet statement');
is(calls(), '1001|1001', '... and every call is counted');

$node->safe_psql('postgres', $observe . (quick(4991) . ';') x 1000);
is(calls(), '2001|1001', 'other constants count for the class alone');

$node->safe_psql('postgres', $observe . "DO \$\$ BEGIN FOR i IN 1..10000 LOOP EXECUTE '${\quick()}'; END LOOP; END \$\$");
is(calls(), '12001|11001', 'a tally that fills up loses nothing');

$node->safe_psql('postgres', $observe . (quick() . ';' . quick(4991) . ';') x 100);
$node->restart;
is(calls(), '12201|11101', '... nor does a restart');

{
    local $ENV{PGOPTIONS} = '-c pg_margin.mode=observe';
    make_known();
    $node->pgbench('-n -c 8 -j 4 -t 500', 0, [], [], 'pgbench', { hot => quick() . ';' . quick(4991) });
    like(calls(), qr/^8001\|/, '... nor do several connections at once');
}

make_known();
$node->safe_psql('postgres',
    $observe . (quick() . ';') x 300 . 'SELECT pg_margin_reset();' . checked(quick()) . (quick() . ';') x 4);
is(calls(), '5|5', 'a reset forgets what was counted on a lease');

make_known();
my $warnings = errors_of($node, $observe . (quick() . ';') x 300 . 'SET pg_margin.on_violation = warning;' . (quick() . ';') x 300);
is(scalar(() = $warnings =~ /undecided/g), 300, 'on_violation = warning still speaks at each planning');

# Depot 1 is quick and depot 0 is slow. There are enough quick calls to keep the class's mean low.
my %calls = (
    literals         => sub { newest("$_[0] AND id > $_[1]") . ';' },
    'a generic plan' => sub { "EXECUTE p($_[0], $_[1]);" });
for my $name (sort keys %calls) {
    my $call   = $calls{$name};
    my $setup  = 'PREPARE p(int, int) AS ' . newest('$1 AND id > $2') . ';' . checked($call->(1, 0));
    my $hot    = join '', map { $call->(1, $_) } 1 .. 400;
    forget($node);
    my $routes = routes($node, $setup . ($hot . $call->(0, 0)) x 12);
    like($routes, qr/^S+F{5,}$/, "with $name, slow constants among hot ones get their verdict and keep it");
}

sub fill {
    my ($a_rows, $b_rows) = @_;
    return "UPDATE pairs SET a = (id <= $a_rows)::int, b = (id <= $b_rows)::int;"
      . 'CLUSTER pairs USING pairs_pkey; ANALYZE pairs;';
}
my $tie = 'SELECT count(*) FROM pairs WHERE a = 1 AND b = 1';
$node->safe_psql('postgres', <<'SQL' . fill(40, 44));
CREATE TABLE pairs (id int PRIMARY KEY, a int, b int);
INSERT INTO pairs SELECT generate_series(1, 2000);
CREATE INDEX pairs_a ON pairs (a);
CREATE INDEX pairs_b ON pairs (b);
SQL
forget($node);
my $plans = $node->safe_psql('postgres',
        'SET pg_margin.trial_budget = 0;' . checked($tie) . "$tie;" x 300 . fill(44, 40)
      . "EXPLAIN $tie; SET pg_margin.mode = off; EXPLAIN $tie");
is("@{[ $plans =~ /pairs_(\w)/g ]}", 'a b', 'new statistics end a lease, so the running plan is held');

$node->safe_psql('postgres', 'DROP INDEX pairs_b');
forget($node);
$node->safe_psql('postgres',
        $observe . "PREPARE p AS $tie;" . checked('EXECUTE p') . 'EXECUTE p;' x 300
      . 'CREATE INDEX pairs_b ON pairs (b); EXECUTE p; SELECT pg_sleep(1.1);' . 'EXECUTE p;' x 3);
is(status($node, 'checks'), 2, 'a plan that was cached on a lease is looked at when the lease ends');

make_known();
$node->safe_psql('postgres', $observe . <<"SQL");
DO \$\$ BEGIN FOR i IN 1..300 LOOP
    EXECUTE '${\quick()}';
    IF i = 290 THEN SET pg_margin.error_bound = 0.5; PERFORM pg_sleep(1.1); END IF;
END LOOP; END \$\$
SQL
is(status($node, 'checks'), 2, 'a lease ends inside one long statement too');

forget($node);
learn($node, newest());
my $pinned = $node->safe_psql('postgres',
        (newest(1) . ';') x 1000
      . 'SELECT pg_margin_pin(queryid, any_constants => true) FROM pg_margin_verdicts;'
      . 'EXPLAIN ' . newest(1));
like($pinned, qr/Sort/, 'a pin for any constants ends a lease at once');

done_testing();
