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
    'on written rows' => "WITH w AS (INSERT INTO log SELECT id $ORDERS RETURNING id) SELECT " . lines_of('w.id') . ' FROM w',
    'on a copy of them' => "WITH w AS (INSERT INTO log SELECT id $ORDERS RETURNING id), v AS MATERIALIZED (TABLE w) SELECT "
      . lines_of('v.id') . ' FROM v');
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
my $first_ready = 'SELECT id FROM j JOIN ready USING (id) WHERE coalesce(ready.x, 0) = 1 LIMIT 1';
for my $case (
    [ 'under a LIMIT',           'FOR UPDATE',        $first_ready ],
    [ 'that does not wait',      'FOR UPDATE NOWAIT', $first_ready ],
    [ 'on the inside of a join', 'FOR UPDATE',        "SELECT count(*) $ORDERS AND EXISTS (SELECT FROM j WHERE j.id = a.id)" ])
{
    my ($name, $lock, $reader) = @$case;
    my $statement = "WITH j AS (SELECT id FROM jobs WHERE coalesce(x, 0) = 1 AND coalesce(y, 0) = 1 $lock) $reader";
    $wire->value(q{SELECT pg_margin_reset(); SET lock_timeout = '100ms';} . RACE_ALL);
    $wire->value($statement) for 1 .. 4;
    $other->value('BEGIN; SELECT FROM jobs WHERE id = 900 FOR UPDATE');
    like($wire->simple($statement), qr/^tag SELECT 1\z/m, "a lock $name comes to no row that stock's plan does not");
    $other->value('COMMIT');
    is($wire->value('SELECT state FROM pg_margin_verdicts'), 'proposed', '... and the faster plan is reported');
}

# ---- What need not be kept ----

$wire->value(<<'END');
CREATE TABLE tasks (id int PRIMARY KEY, queue int, state int, run_at timestamptz);
INSERT INTO tasks SELECT g, CASE WHEN g > 59990 THEN 0 ELSE 1 + g % 3 END, 0, now() - interval '1 day' FROM generate_series(1, 60000) g;
CREATE INDEX ON tasks (queue);
ANALYZE tasks;
ALTER TABLE tasks ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON tasks USING (state >= (SELECT current_setting('app.state')::int));
GRANT ALL ON tasks TO clerk;
SET app.state = 0;
END

sub next_task { return "(SELECT id FROM tasks WHERE queue = (SELECT 0) AND $_[0] ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)" }

my %dequeues = (
    'returns a subquery' => 'UPDATE tasks SET state = 1 WHERE id = ' . next_task('state = 0') . ' RETURNING ' . lines_of('tasks.id'),
    'reads a setting'    => 'UPDATE tasks SET state = 1 WHERE id = ' . next_task(q{state = current_setting('app.state')::int}),
    'reads the clock'    => 'UPDATE tasks SET state = 1 WHERE id = ' . next_task(q{run_at < date_trunc('second', now())}),
    'has a policy'       => 'SET LOCAL ROLE clerk; UPDATE tasks SET state = 1 WHERE id = ' . next_task('state = 0'),
    'archives its row'   => 'WITH gone AS (DELETE FROM tasks WHERE id = ' . next_task('state = 0') . ' RETURNING id)'
      . ' INSERT INTO log SELECT id FROM gone WHERE NOT EXISTS (SELECT FROM products WHERE id = gone.id)');
for my $name (sort keys %dequeues) {
    $wire->value('SELECT pg_margin_reset()');
    $wire->value("BEGIN; $dequeues{$name}; ROLLBACK") for 1 .. 6;
    is($wire->value('SELECT state FROM pg_margin_verdicts'), 'confirmed', "a dequeue that $name is steered");
}

log_is_clean($node);
done_testing;
