# A statement gives stock's rows with each rewrite forced, and a rewrite leaves alone what its argument
# does not cover. REWRITE_QUERIES and REWRITE_SEED choose how many statements, and which.
use strict;
use warnings;

use MarginTest;
use RandomRewritable;
use Test::More;

use constant QUERIES_PER_SCHEMA => 50;

my %bit = (remember_subqueries => 2, inline_ctes => 4, anti_join => 8, split_or => 16, materialize_ctes => 32, join_orders => 64);
my $all   = 126;
my $first = $ENV{REWRITE_SEED} // 0;
my $last  = $first + ($ENV{REWRITE_QUERIES} // 300) - 1;

my $node = start_node('rewrites', "search_path = 'random, public'", 'jit = off');

# No search budget bounds a forced search for a join order, which for one statement in 20,000 has no end.
sub as_reader { return $node->safe_psql('postgres', "SET ROLE reader; SET statement_timeout = '10s';" . shift) }

$node->safe_psql('postgres', <<'END');
CREATE ROLE reader;
GRANT SET ON PARAMETER pg_margin.debug_rewrites TO reader;

CREATE FUNCTION plan_with(query text, rewrites int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE plan text;
BEGIN
    PERFORM set_config('pg_margin.debug_rewrites', rewrites::text, true);
    EXECUTE 'EXPLAIN (COSTS OFF, FORMAT YAML) ' || query INTO plan;
    RETURN plan;
END $$;

CREATE FUNCTION rows_with(query text, rewrites int) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE found text[] := '{}'; one record;
BEGIN
    PERFORM set_config('pg_margin.debug_rewrites', rewrites::text, true);
    FOR one IN EXECUTE query LOOP
        found := found || one::text;
    END LOOP;
    RETURN ARRAY(SELECT unnest(found) ORDER BY 1);
END $$;

-- A line for each set of rewrites that changes the plan. The first bit changes none.
CREATE FUNCTION compare(seed int, query text, sets int[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE stock text[] := rows_with(query, 1); plan text := plan_with(query, 1);
BEGIN
    RETURN QUERY SELECT concat_ws(' ', seed, rewrites, rows_with(query, rewrites) = stock, cardinality(stock))
                 FROM unnest(sets) AS rewrites WHERE plan_with(query, rewrites) <> plan;
EXCEPTION WHEN query_canceled THEN
    RETURN NEXT seed || ' canceled t 0';
END $$;
END

my (%changed, %with_rows, @wrong);
my $sets = $ENV{REWRITE_SETS} // join ',', $all, sort values %bit;
for (my $seed = $first; $seed <= $last; $seed += QUERIES_PER_SCHEMA) {
    $node->safe_psql('postgres', 'SET client_min_messages = warning;' . rewritable_tables($seed));
    my $script = join "\n", map { "SELECT compare($_, \$\$" . rewritable_query($_) . "\$\$, '{$sets}');" } $seed .. $seed + QUERIES_PER_SCHEMA - 1;
    for (split /\n/, as_reader($script)) {
        my ($number, $rewrites, $agrees, $rows) = split;
        $changed{$rewrites}++;
        $with_rows{$rewrites}++ if $rows > 0;
        push @wrong, "REWRITE_SEED=$seed, statement $number, debug_rewrites = $rewrites: " . rewritable_query($number) if $agrees ne 't';
    }
}
is join("\n", @wrong), '', "each forced rewrite gives stock's rows";
note "$changed{$all} statements were changed, and @{[ $changed{canceled} // 0 ]} canceled";
cmp_ok $changed{canceled} // 0, '<=', 1 + ($last - $first) / 5000, '... and nearly all of them in time';
for my $name (grep { $sets =~ /\b$bit{$_}\b/ } sort keys %bit) {
    cmp_ok $with_rows{ $bit{$name} } // 0, '>=', $name eq 'join_orders' ? 1 : 10, "$name changed statements that have rows";
}

sub changes {
    my ($name, $query, $setup) = @_;
    return $node->safe_psql('postgres',
        ($setup // '') . "SELECT plan_with(\$\$$query\$\$, $bit{$name}) <> plan_with(\$\$$query\$\$, 1)");
}

$node->safe_psql('postgres', <<'END');
CREATE FUNCTION lenient(int, int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1 IS NOT DISTINCT FROM $2; END';
CREATE OPERATOR === (FUNCTION = lenient, LEFTARG = int, RIGHTARG = int);
CREATE TABLE quiet (n bigint);
CREATE TABLE triggered (n bigint);
CREATE FUNCTION goes_on() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER goes_on BEFORE INSERT ON triggered FOR EACH ROW EXECUTE FUNCTION goes_on();
END
my $either = 'FROM t1 x JOIN %s y ON x.id = y.id WHERE x.a = 1 OR y.a = 2';
my $twice  = 'WITH c AS %s SELECT * FROM c x, c y WHERE x.a = 1 AND y.a = 2';
my %cases  = (
    anti_join => [
        'SELECT * FROM t1 WHERE a NOT IN (SELECT a FROM t2)',
        'an operator that is not strict' => 'SELECT * FROM t1 WHERE NOT a === ANY (SELECT a FROM t2)',
        'a list with a LIMIT'            => 'SELECT * FROM t1 WHERE a NOT IN (SELECT a FROM t2 LIMIT 2)',
        'a volatile list'                => 'SELECT * FROM t1 WHERE a NOT IN (SELECT a FROM t2 WHERE random() < 0.5)',
        'a volatile value'               => 'SELECT * FROM t1 WHERE a + random()::int NOT IN (SELECT a FROM t2)',
        'a result, where NULL shows'     => 'SELECT a NOT IN (SELECT a FROM t2) FROM t1',
        'a locking read'                 => 'SELECT * FROM t1 WHERE a NOT IN (SELECT a FROM t2) FOR UPDATE',
        "a function's rows"              => 'SELECT * FROM generate_series(9, 1, -1) AS n WHERE n NOT IN (SELECT a FROM t2)',
        'an unnested array'              => q{SELECT * FROM (SELECT unnest('{3, 1}'::int[])) AS list (n) WHERE n NOT IN (SELECT a FROM t2)},
        'a DELETE'                       => 'DELETE FROM t1 WHERE a NOT IN (SELECT a FROM t2)' ],
    split_or => [
        'SELECT * ' . sprintf($either, 't2'),
        'a volatile arm' => 'SELECT * ' . sprintf($either, 't2') . ' OR random() < 0.1',
        'a constant arm' => 'SELECT * ' . sprintf($either, 't2') . ' OR EXISTS (SELECT FROM t3 WHERE a = x.b) OR 1 = 1',
        'a sample'       => 'SELECT * ' . sprintf($either, '(SELECT * FROM t2 TABLESAMPLE bernoulli (50))'),
        'DISTINCT ON'    => 'SELECT * ' . sprintf($either, '(SELECT DISTINCT ON (b) * FROM t2)'),
        'a sum of floats' => 'SELECT * ' . sprintf($either, '(SELECT b AS id, sum(a::float8) AS a FROM t2 GROUP BY b)'),
        'an outer join'  => 'SELECT * FROM t1 x LEFT JOIN t2 y ON x.a = 1 OR y.a = 2',
        'a locking read' => 'SELECT * ' . sprintf($either, 't2') . ' FOR UPDATE' ],
    inline_ctes => [
        sprintf($twice, '(SELECT * FROM t1)'),
        'MATERIALIZED'                   => sprintf($twice, 'MATERIALIZED (SELECT * FROM t1)'),
        'a LIMIT'                        => sprintf($twice, '(SELECT * FROM t1 LIMIT 3)'),
        'row numbers'                    => sprintf($twice, '(SELECT row_number() OVER () AS a FROM t1)'),
        'groups whose equal keys differ' => sprintf($twice, '(SELECT n AS a FROM t1 GROUP BY n)') ],
    materialize_ctes => [
        'WITH c AS (SELECT * FROM t1) SELECT * FROM c',
        'a constant that fails' => 'WITH c AS (SELECT id, 1 / 0 AS unused FROM t1) SELECT id FROM c',
        "a user's function"     => 'WITH c AS (SELECT id, lenient(a, b) AS unused FROM t1) SELECT id FROM c',
        'NOT MATERIALIZED'      => 'WITH c AS NOT MATERIALIZED (SELECT * FROM t1) SELECT * FROM c' ],
    remember_subqueries => [
        'SELECT (SELECT max(b) + 0 * count(*) FROM t2 WHERE a = t1.a) FROM t1',
        'a volatile subquery' => 'SELECT (SELECT count(*) + random() FROM t2 WHERE a = t1.a) FROM t1',
        'a locking subquery'  => 'SELECT (SELECT b FROM t2 WHERE id = t1.a FOR UPDATE) FROM t1' ]);
for my $name (sort keys %cases) {
    my ($plain, %doubtful) = @{ $cases{$name} };
    is changes($name, $plain),        't', "$name applies";
    is changes($name, $doubtful{$_}), 'f', "... but not to $_" for sort keys %doubtful;
}

# Code that runs between two rows may change a setting.
my $by_setting = q{SELECT (SELECT count(*) FROM t2 WHERE a = t1.a AND b < current_setting('port')::int) FROM t1};
is changes('remember_subqueries', "INSERT INTO quiet $by_setting"), 't', 'a subquery that reads a setting is remembered';
is changes('remember_subqueries', "$_ $by_setting"), 'f', "... but not in $_" for 'INSERT INTO triggered', 'DECLARE c NO SCROLL CURSOR FOR';
unlike $node->safe_psql('postgres',
    "SELECT plan_with('WITH c AS (SELECT a, lenient(a, b) FROM t2) SELECT * FROM t1 WHERE a NOT IN (SELECT a FROM c)', $bit{anti_join})"),
  qr/CTE Scan/, 'a CTE whose only use is copied stays inlined, without its unused columns';

my ($nested, $ors, $chain) = ('SELECT a FROM t1', 'SELECT a, b FROM t1', 'c0 AS (SELECT a FROM t1)');
for my $depth (1 .. 25) {
    $nested = "SELECT a FROM t1 WHERE a NOT IN ($nested)";
    $ors    = "SELECT x.a, y.b FROM ($ors) x JOIN t2 y ON x.b = y.id WHERE x.a = 1 OR y.a = 2";
    $chain .= ", c$depth AS (SELECT x.a FROM c@{[ $depth - 1 ]} x JOIN c@{[ $depth - 1 ]} y USING (a))";
}
my %deep = (anti_join => $nested, split_or => $ors, inline_ctes => "WITH $chain TABLE c25");
cmp_ok as_reader("SELECT length(plan_with(\$\$$deep{$_}\$\$, $bit{$_})) / length(plan_with(\$\$$deep{$_}\$\$, 1))"), '<', 30,
  "$_ does not multiply a deep statement"
  for sort keys %deep;

my $ten = 'SELECT FROM t1 j0' . join('', map { " JOIN t1 j$_ ON j$_.id = j" . ($_ - 1) . '.a' } 1 .. 9) . ' WHERE j9.b = 99';
is changes('join_orders', $ten), 't', 'join_orders applies';
is changes('join_orders', $ten, 'SET join_collapse_limit = 1;'), 'f', '... but not to an order that is fixed by hand';

my (undef, undef, $error) = $node->psql('postgres',
    "REVOKE SELECT ON t2 FROM reader; SET ROLE reader; SET pg_margin.debug_rewrites = $all;"
      . "SELECT FROM t1 WHERE a NOT IN (SELECT a FROM t2); SELECT count(*) @{[ sprintf $either, 't2' ]};", on_error_stop => 0);
is scalar(() = $error =~ /permission denied for table t2/g), 2, 'permissions are checked as before';

done_testing;
