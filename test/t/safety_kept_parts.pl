# No winner changes a part of the plan for which a trial cannot vouch.
use strict;
use warnings;

use MarginFaults qw(log_is_clean RACE_ALL);
use Test::More;
use Unnoticed;

my $node = start_resolving_node('kept', 'autovacuum = off');
my ($wire, $other) = map { Wire->new($node) } 1, 2;

# Stock joins a, b and c in loops, and does well to count an order's lines in one.
$node->safe_psql('postgres', <<'END');
CREATE TABLE a AS SELECT g AS id, 1 AS x, 1 AS y FROM generate_series(1, 600) AS g;
CREATE TABLE b AS TABLE a;
CREATE TABLE c AS TABLE a;
CREATE TABLE products AS SELECT g AS id, g % 2 = 0 AS active FROM generate_series(1, 20000) AS g;
CREATE TABLE lines AS SELECT g % 600 AS order_id, g * 10 AS product FROM generate_series(1, 1800) AS g;
ALTER TABLE products ADD PRIMARY KEY (id);
CREATE INDEX ON lines (order_id);
CREATE TABLE log (id int);
CREATE TABLE guarded (id int);
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE ROLE clerk;
GRANT ALL ON ALL TABLES IN SCHEMA public TO clerk;
VACUUM ANALYZE a, b, c, lines, products;
END
my $ORDERS = 'FROM a JOIN b USING (id) JOIN c USING (id) WHERE ' . join ' AND ', map { "coalesce($_, 0) = 1" } qw(a.x a.y b.x b.y c.x c.y);

sub lines_of { return "(SELECT count(*) FROM lines JOIN products p ON p.id = product WHERE order_id = $_[0] AND active)" }

$wire->value('CREATE POLICY counts ON guarded WITH CHECK (0 <= ' . lines_of('guarded.id') . ')');
my %untried = (
    'in RETURNING'    => "INSERT INTO log SELECT id $ORDERS RETURNING " . lines_of('log.id'),
    'in a policy'     => "INSERT INTO guarded SELECT id $ORDERS",
    'on written rows' => "WITH w AS (INSERT INTO log SELECT id $ORDERS RETURNING id) SELECT " . lines_of('w.id') . ' FROM w');
for my $name (sort keys %untried) {
    my $statement = $untried{$name};
    $wire->value('SELECT pg_margin_reset();' . RACE_ALL . 'SET ROLE clerk');
    my @plans = map { $wire->value("BEGIN; EXPLAIN (ANALYZE) $statement; ROLLBACK") } 1 .. 3;
    $wire->value('RESET ROLE; RESET ALL');
    is(scalar(grep { /Index Cond: \(id = lines.product\)/ } @plans), 3, "a subquery $name keeps its lookups");
    cmp_ok($wire->value('SELECT trials FROM pg_margin_status'), '>', 0, '... though the statement was raced');
}

# ---- A subquery locks only as many rows as are read from it ----

$node->safe_psql('postgres', <<'END');
CREATE TABLE jobs AS SELECT g AS id, 1 AS x, 1 AS y FROM generate_series(1, 1000) AS g;
CREATE TABLE ready AS SELECT g AS id, 1 AS x FROM generate_series(20000, 200, -1) AS g;
VACUUM ANALYZE jobs, ready;
END
for my $lock ('FOR UPDATE', 'FOR UPDATE NOWAIT') {
    my $first_ready = "WITH j AS (SELECT id FROM jobs WHERE coalesce(x, 0) = 1 AND coalesce(y, 0) = 1 $lock)"
      . ' SELECT id FROM j JOIN ready USING (id) WHERE coalesce(ready.x, 0) = 1 LIMIT 1';
    $wire->value(q{SELECT pg_margin_reset(); SET lock_timeout = '100ms';} . RACE_ALL);
    $wire->value($first_ready) for 1 .. 4;
    $other->value('BEGIN; SELECT FROM jobs WHERE id = 900 FOR UPDATE');
    is($wire->simple($first_ready), "columns 1\nrow 200\ntag SELECT 1", "$lock under a LIMIT comes to no row that stock's plan does not");
    $other->value('COMMIT');
    is($wire->value('SELECT state FROM pg_margin_verdicts'), 'proposed', '... and the faster plan is reported');
}

log_is_clean($node);
done_testing;
