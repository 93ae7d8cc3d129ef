# An approximate index returns other rows than an exact plan, so no statement moves onto or off one.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use Test::More;

# Cheap sequential pages make stock scan wide, whatever pgvector's version estimates for its index.
my $node = start_node('pgvector', 'seq_page_cost = 0.01');
plan skip_all => 'pgvector is not installed'
  unless $node->safe_psql('postgres', q{SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'});

# An index touches far fewer pages than wide has, and far more than narrow has.
$node->safe_psql(
    'postgres', q{
    CREATE EXTENSION vector;
    CREATE TABLE narrow AS
    SELECT g AS id, ARRAY[sin(g), cos(1.7 * g), sin(2.3 * g)]::vector(3) AS v FROM generate_series(1, 6000) AS g;
    CREATE TABLE wide WITH (fillfactor = 10) AS SELECT *, repeat('.', 300) AS pad FROM narrow;
    VACUUM ANALYZE narrow, wide});

my $OFF = 'SET pg_margin.mode = off;';

# Both filters pass one row in 30. The planner expects the first to pass fewer, and the second all.
my $exact       = q{SELECT id FROM wide WHERE id % 30 = 0 ORDER BY v <-> '[0,0,1]' LIMIT 100};
my $approximate = q{SELECT id FROM narrow WHERE sign(id % 30) <> 1 ORDER BY v <-> '[0,0,1]' LIMIT 20};

sub ids_of {
    my ($query, $setup) = @_;
    return join ' ', split /\n/, $node->safe_psql('postgres', $setup . $query);
}

sub keeps_its_rows {
    my ($name, $query, $stock_scan, $other_plan) = @_;
    my $stock = ids_of($query, $OFF);
    like(plan_of($node, $query, $OFF), $stock_scan, "$name: stock's plan");
    isnt(ids_of($query, $OFF . $other_plan), $stock, "$name: the other plan returns other rows");

    # Seven calls in a connection take a prepared statement past its custom plans.
    my $stock_calls = ids_of("$query;" x 7, $OFF);
    my $prepared = 'PREPARE nearest (vector) AS ' . ($query =~ s/'\[0,0,1\]'/\$1/r) . ';';
    for (
        [ 'in the session',    $query,                         RACE_ALL ],
        [ 'in the background', $query,                         RACE_ALL . BACKGROUND ],
        [ 'prepared',          q{EXECUTE nearest ('[0,0,1]')}, RACE_ALL . $prepared ])
    {
        my ($way, $statement, $setup) = @$_;
        $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
        my @calls;
        for (1 .. 2) {
            push @calls, ids_of("$statement;" x 7, $setup);
            worker_catches_up($node) or die 'the worker is stuck';
        }
        is_deeply(\@calls, [ ($stock_calls) x 2 ], "$name, $way: every call returns stock's rows");
    }
    return;
}

for ([ hnsw => 'm = 8, ef_construction = 16' ], [ ivfflat => 'lists = 60' ]) {
    my ($method, $options) = @$_;
    $node->safe_psql('postgres', "CREATE INDEX ${_}_near ON $_ USING $method (v vector_l2_ops) WITH ($options)")
      for qw(wide narrow);
    keeps_its_rows("onto $method", $exact,       qr/Seq Scan on wide/,  'SET enable_seqscan = off;');
    keeps_its_rows("off $method",  $approximate, qr/using narrow_near/, 'SET enable_indexscan = off;');
    $node->safe_psql('postgres', 'DROP INDEX wide_near, narrow_near');
}

load_trap($node);
$node->safe_psql('postgres', 'ALTER TABLE scans ADD v vector(3); CREATE INDEX ON scans USING hnsw (v vector_l2_ops)');
ok(!is_steered($node), 'the trap is set');
settle($node, trap_query(), RACE_ALL);
ok(is_steered($node), 'an approximate index that no plan uses prevents no verdict');
log_is_clean($node);

done_testing;
