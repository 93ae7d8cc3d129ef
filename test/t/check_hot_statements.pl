# A hot statement under both thresholds falls asleep. Its calls are sampled, and it is still watched.
use strict;
use warnings;

use Detour;
use MarginTest qw(RACE_NOW);
use Test::More;

my $node = start_detour_node('hot', 'pg_margin.min_duration = 10ms', 'pg_margin.learn_bound = off');
my $observe = 'SET pg_margin.mode = observe;';

sub quick { return 'SELECT id FROM parcels WHERE depot = 1 AND id > ' . (shift // 4990) . ' LIMIT 1' }

sub checked {
    my $statement = shift;
    return "SET pg_margin.min_duration = 0; $statement; RESET pg_margin.min_duration;";
}

sub quiet_plannings { return status($node, "coalesce(skipped->>'below_thresholds', '0')") }

# Samples fall by chance, and are this far out less than once in a million times.
sub about {
    my ($view, $calls, $name) = @_;
    my $counted = $node->safe_psql('postgres', "SELECT sum(calls) FROM $view");
    return cmp_ok(abs($counted / $calls - 1), '<', 0.3, $name);
}

sub repeated {
    my ($times, $statement) = @_;
    return "DO \$\$ BEGIN FOR i IN 1..$times LOOP EXECUTE '$statement'; END LOOP; END \$\$;";
}

sub make_known {
    forget($node);
    return $node->safe_psql('postgres', $observe . checked(quick()));
}

make_known();
$node->safe_psql('postgres', $observe . (quick() . ';') x 99);
is(violation($node, 'calls'), 100, 'the first hundred calls are each counted');
$node->safe_psql('postgres', $observe . repeated(20000, quick()));
cmp_ok(quiet_plannings(), '>', 19000, 'later ones are planned as quiet statements');
about('pg_margin_decisions', 20100, '... and counted by sample');

my $own_calls = $node->safe_psql('postgres', 'SELECT calls FROM pg_margin_decisions');
$node->safe_psql('postgres', $observe . repeated(20000, quick(4991)));
about('pg_margin_violations', 40100, 'other constants count for the class');
is($node->safe_psql('postgres', 'SELECT calls FROM pg_margin_decisions'), $own_calls, '... alone');

make_known();
$node->safe_psql('postgres', join "\n\\c\n", ($observe . repeated(40, quick())) x 300);
about('pg_margin_violations', 12000, 'connections that are shorter than the time between two samples count too');

$node->safe_psql('postgres',
    $observe . (quick() . ';') x 300 . 'SELECT pg_margin_reset();' . checked(quick()) . (quick() . ';') x 4);
is(violation($node, 'calls'), 5, 'after a reset each call is counted again');

make_known();
my $warnings = errors_of($node, $observe . (quick() . ';') x 300 . 'SET pg_margin.on_violation = warning;' . (quick() . ';') x 300);
is(scalar(() = $warnings =~ /undecided/g), 300, 'on_violation = warning still speaks at each planning');

# By the CPU's clock. The two statements do the same work, and only the second is planned with care.
sub scan { return "SELECT $_[0](depot + id + $_[1]) FROM parcels;" }
forget($node);
$node->safe_psql('postgres',
    join '', "$observe SET pg_margin.debug_page_time = 0;", checked(scan('min', 0)), q{SET pg_margin.min_duration = '1min';},
    map { 'SELECT pg_sleep(0.001);' . scan('min', $_) . 'SET pg_margin.min_cost = 0;' . scan('max', $_) . 'RESET pg_margin.min_cost;' } 1 .. 90);
my ($quiet_ms, $careful_ms) =
  map { $node->safe_psql('postgres', "SELECT total_ms FROM pg_margin_savings WHERE query LIKE 'SELECT $_%'") } qw(min max);
cmp_ok($quiet_ms, '>', $careful_ms / 2, "a wait before a quiet call is not taken off the call's time");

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
        RACE_NOW . 'SET pg_margin.trial_budget = 0;' . checked($tie) . "$tie;" x 300 . fill(44, 40)
      . "EXPLAIN $tie; SET pg_margin.mode = off; EXPLAIN $tie");
is("@{[ $plans =~ /pairs_(\w)/g ]}", 'a b', 'after new statistics the running plan is held');

$node->safe_psql('postgres', 'DROP INDEX pairs_b');
forget($node);
$node->safe_psql('postgres',
        $observe . "PREPARE p AS $tie;" . checked('EXECUTE p') . 'EXECUTE p;' x 300
      . 'CREATE INDEX pairs_b ON pairs (b); EXECUTE p; SET pg_margin.debug_page_time = 10;' . 'EXECUTE p;' x 3);
like(violation($node, 'difference'), qr/pairs_b/, 'a plan that was cached while its class slept is looked at once it runs long');

my $after_hot = (repeated(1200, newest(1)) . "\n\\c\n") x 2;
forget($node);
routes($node, $after_hot . repeated(20, newest(1)) . newest(0));
is(status($node, q{not_rescued ->> 'always_quick'}), 1, 'a new connection takes over that a statement is always quick');
forget($node);
routes($node, $after_hot . 'ANALYZE parcels;' . repeated(20, newest(1)) . newest(0));
is(status($node, q{not_rescued ? 'always_quick'}), 'f', '... but not across new statistics');
forget($node);
routes($node, $after_hot . 'CREATE ROLE colleague SUPERUSER; SET ROLE colleague;' . repeated(20, newest(1)) . newest(0));
is(status($node, q{not_rescued ? 'always_quick'}), 'f', '... or from another role');

routes($node, $after_hot);
forget($node);
routes($node, repeated(20, newest(1)) . newest(0));
is(status($node, q{not_rescued ? 'always_quick'}), 'f', '... or a reset');

my %elsewhere = ('a new connection' => $after_hot, 'the same connection' => repeated(1200, newest(1)));
for my $name (sort keys %elsewhere) {
    forget($node);
    routes($node, 'ANALYZE parcels;' . $elsewhere{$name} . 'ANALYZE pairs;' . repeated(20, newest(1)) . newest(0));
    is(status($node, q{not_rescued ->> 'always_quick'}), 1, "another table's statistics change nothing in $name");
}

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE retyped AS SELECT 0 AS old_id, * FROM parcels;
ALTER TABLE retyped DROP old_id, ADD PRIMARY KEY (id);
CREATE TABLE parted (LIKE parcels INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE parted_1 PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT * FROM parcels;
SQL
for my $case ([qw(parcels parcels)], [qw(retyped retyped)], [qw(parted parted_1)]) {
    my ($table, $analyzed) = @$case;
    my ($hot, $slow) = map { "SELECT id FROM $table WHERE visit(id) AND id BETWEEN $_ AND $_ + 1" } 4000, 2500;
    forget($node);
    routes($node, repeated(1200, $hot) . "ANALYZE $analyzed;" . repeated(20, $hot) . $slow);
    is(status($node, q{not_rescued ? 'always_quick'}), 'f', "a connection guards again after an ANALYZE of $analyzed");
}

my $by_short_connections = (repeated(40, newest(1)) . "\n\\c\n") x 30;
forget($node);
routes($node, 'ANALYZE parcels;' . $by_short_connections . repeated(20, newest(1)) . newest(0));
is(status($node, q{not_rescued ->> 'always_quick'}), 1, 'short connections count their quick calls together');
forget($node);
routes($node,
    'ANALYZE parcels; SET pg_margin.debug_page_time = 1;' . newest(0) . ";\n\\c\n" . $by_short_connections
      . repeated(20, newest(1)) . newest(0));
is(status($node, q{not_rescued ? 'always_quick'}), 'f', '... and a long run in one counts for all');

# The function is folded, and so speaks, at each planning.
$node->safe_psql('postgres',
    q{CREATE FUNCTION planned() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE WARNING 'planned'; RETURN 4990; END $$});
forget($node);
my $plannings = errors_of($node,
    $observe . 'PREPARE p AS ' . quick('planned()') . ';' . 'EXECUTE p;' x 1200 . 'GRANT SELECT ON parcels TO PUBLIC;' . 'EXECUTE p;' x 1000);
cmp_ok(scalar(() = $plannings =~ /planned/g), '<=', 3, 'a plan that is cached while its statement is ignored stays cached');

# Each costs a few guarded calls.
my $barely_slow = q{SET test.pages = 210; EXECUTE p; SET test.pages = 1;} . 'EXECUTE p;' x 30;
$node->safe_psql('postgres', <<'SQL');
CREATE FUNCTION touches() RETURNS bigint STABLE LANGUAGE sql SET pg_margin.mode = off
AS $$SELECT count((SELECT g FROM treadmill)) FROM generate_series(1, current_setting('test.pages')::int) AS g$$
SQL
forget($node);
$plannings = errors_of($node,
    $observe . 'SET test.pages = 1; PREPARE p AS ' . quick('planned() AND (SELECT touches()) > 0') . ';' . 'EXECUTE p;' x 1200 . $barely_slow x 20);
cmp_ok(scalar(() = $plannings =~ /planned/g), '<=', 3, '... and runs that barely reach the first pause do not plan it again and again');

make_known();
$node->safe_psql('postgres',
    $observe . repeated(300, quick()) . 'SET pg_margin.error_bound = 0.5;' . repeated(2000, quick()));
is($node->safe_psql('postgres', 'SELECT bound FROM pg_margin_decisions'), 0.5, 'a check that falls due is made by a sampled call');

forget($node);
learn($node, newest());
my $pinned = $node->safe_psql('postgres',
        (newest(1) . ';') x 1000
      . 'SELECT pg_margin_force(queryid, hint) FROM pg_margin_verdicts;'
      . 'EXPLAIN ' . newest(1));
like($pinned, qr/Sort/, 'a pin for any constants wakes a class at once');

done_testing();
