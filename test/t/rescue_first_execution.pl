# A plan that overruns is rescued on its first execution, or is left alone for a reason that shows.
use strict;
use warnings;

use Test::More;
use Traffic;

my $node = start_traffic_node('rescue');
my $slow = newest_notes();

sub sql { return $node->safe_psql('postgres', shift) }

sub is_rescued {
    my ($name, $setup, $script) = @_;
    forget($node);
    my ($stock, $call) = (on_stock($node, $setup, $script), calls($node, $setup, $script));
    is "$call->{rescues}: $call->{answer}", "1: $stock->{answer}", "$name is rescued";
    cmp_ok $call->{pages}, '<', $stock->{pages} / 5, '... in a fifth of the time';
    return;
}

sub reasons { return sql('SELECT jsonb_each_text(not_rescued) FROM pg_margin_status') =~ s/^\((\w+),1\)$/$1/r }

sub is_left_alone {
    my ($name, $reason, $setup, $script) = @_;
    forget($node);
    my ($stock, $call) = (on_stock($node, $setup, $script), calls($node, $setup, $script));
    is "$call->{rescues}: $call->{answer}", "0: $stock->{answer}", "$name is not rescued";
    is reasons(), $reason, '... and not_rescued has ' . ($reason || 'nothing');
    return $call->{pages} / $stock->{pages};
}

is sql(q{SELECT name FROM pg_settings WHERE name ~ '^pg_margin.(rescue|learning_share)$' AND setting <> boot_val}), '',
  'these tests run with the shipped defaults';

is_rescued('a first execution with literals', '', $slow);
is status($node, 'rescues, time_lost_ms, not_rescued'), '1|0|{}', 'the status counts it, and no harm';
is sql('SELECT state, reason, rescues, time_lost_ms FROM pg_margin_verdicts'), 'probation|it rescued an execution|1|0',
  'the rescuer is on probation';
my @later = calls($node, '', ($slow) x 4);
is rescued(@later), '0000', 'later calls start with it';
is sql('SELECT state FROM pg_margin_verdicts'), 'confirmed', '... and confirm it';
worker_catches_up($node);
cmp_ok abs(status($node, 'time_saved_ms') / (5 * 20000 * PAGE_MS) - 1), '<', 0.1, 'all five save what the slow plan takes';
forget($node);
is status($node, 'rescues'), 0, 'a reset clears the count';

my $prepare = 'PREPARE q (int) AS ' . newest_notes('$1');
is_rescued('a custom plan', $prepare, 'EXECUTE q (1)');
is_rescued('a plan that was cached with rescue off',
    "SET pg_margin.rescue = off; PREPARE q AS $slow; EXPLAIN EXECUTE q; SET pg_margin.rescue = on", 'EXECUTE q');

forget($node);
my @calls = calls($node, $prepare, ('EXECUTE q (12)') x 8, 'EXECUTE q (1)', 'SELECT generic_plans FROM pg_prepared_statements');
cmp_ok $calls[-1]{answer}, '>', 0, 'the plan cache turns to a generic plan by itself';
is "$calls[-2]{rescues}: $calls[-2]{answer}", '1: 10000 9990 9980 9970 9960', '... which is rescued too';

sql(<<"END");
CREATE FUNCTION by_query(t int) RETURNS SETOF int LANGUAGE plpgsql AS 'BEGIN RETURN QUERY @{[ newest_notes('t') ]}; END';
CREATE FUNCTION by_into(t int, OUT n int) LANGUAGE plpgsql AS 'BEGIN @{[ newest_notes('t') ]} INTO n; END';
CREATE FUNCTION by_execute(t int) RETURNS SETOF int LANGUAGE plpgsql
AS \$\$ BEGIN RETURN QUERY EXECUTE '@{[ newest_notes('$1') ]}' USING t; END \$\$;
END
is_rescued("PL/pgSQL's $_->[0]", '', "SELECT $_->[1](1)")
  for [ 'RETURN QUERY', 'by_query' ], [ 'SELECT INTO', 'by_into' ], [ 'EXECUTE', 'by_execute' ];

for my $protocol (qw(extended prepared)) {
    forget($node);
    $node->pgbench("-n -t 1 -M $protocol -D team=1", 0, [qr/processed: 1\/1/], [qr/^$/], "the $protocol protocol",
        { "140_$protocol" => 'SELECT sum(id) FROM (' . newest_notes(':team') . ") AS n \\gset\nSELECT 1 / (:sum = 49900)::int" });
    is status($node, 'rescues'), 1, '... is rescued';
}

is_rescued('a plan that finds three rows and then crawls', new_notes(3), $slow);

# ---- Not rescued ----

# The planner cannot see what the function costs, and every plan calls it as often. The count of
# trials' pages would take in the worker's.
sql('CREATE FUNCTION dig(n int) RETURNS text STABLE COST 1 LANGUAGE sql SET pg_margin.mode = off AS $$SELECT body FROM notes WHERE id = n$$');
my $hopeless = 'SELECT count(dig(id)) FROM (SELECT id FROM notes WHERE id <= 5000 OFFSET 0) AS n';
my $ratio = is_left_alone('a plan that no rival beats', 'none_finished', 'SET pg_margin.trial_runner = session', $hopeless);
cmp_ok status($node, 'trials'), '>', 0, '... though rivals were tried';
cmp_ok $ratio, '<=', 1.5, '... and it kept its work';

is_left_alone('with rescue = off a plan', '', 'SET pg_margin.rescue = off', $slow);
is status($node, 'trials'), 0, '... and nothing is tried';
is_left_alone('in observe a plan', '', 'SET pg_margin.mode = observe', $slow);
is status($node, 'trials'), 0, '... and nothing is tried';

sql(<<'END');
CREATE FUNCTION speak(id int) RETURNS boolean STABLE COST 0.001 LANGUAGE plpgsql AS $$
BEGIN
    IF id = 30000 THEN RAISE NOTICE 'first'; END IF;
    RETURN true;
END $$;
CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE versions (major int) SERVER files OPTIONS (filename 'PG_VERSION');
END
is_left_alone(@$_) for (
    [ 'a volatile statement', 'unsafe_to_try', '', newest_notes('1 AND random() < 2') ],
    [ 'a locking read under steer_writes = off', 'unsafe_to_try', 'SET pg_margin.steer_writes = off', "$slow FOR UPDATE" ],
    [ 'a write that has begun', 'had_effect', new_notes(1), "INSERT INTO notes SELECT -id, 0, 0 FROM ($slow) AS n RETURNING id" ],
    [ 'a serializable read', 'unsafe_to_try', 'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE', $slow ],
    [ 'a forced generic plan', 'plan_is_fixed', "SET plan_cache_mode = force_generic_plan; $prepare", 'EXECUTE q (1)' ],
    [ 'a cursor that is slow after its first fetch', 'fetched_in_parts', '',
        "DECLARE c CURSOR FOR SELECT 0 UNION ALL ($slow); FETCH c; FETCH ALL c; CLOSE c" ],
    [ 'a plan that has sent rows', 'rows_sent', new_notes(130), $slow =~ s/LIMIT 5/LIMIT 131/r ],
    [ 'a plan that has sent a notice', 'message_sent', '', newest_notes('1 AND speak(id)') ]);
is_left_alone('a plan whose leader only gathers', 'parallel_plan',
    'SET parallel_leader_participation = off; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;'
      . 'SET pg_margin.debug_page_time = 1', 'SELECT count(body) FROM notes');

# 130 rows are found at once, and the next only after a long walk.
forget($node);
my $streams = $slow =~ s/LIMIT 5/LIMIT 131/r;
@calls = calls($node, new_notes(130), ($streams) x 3);
cmp_ok $calls[2]{own}, '<', $calls[0]{own} / 5, 'once rows have gone out, a later call gets the better plan';

is_left_alone('a plan with a foreign scan', '', '', newest_notes('1 AND EXISTS (TABLE versions)'));
is status($node, q{skipped -> 'foreign_table'}), 1, '... as the whole statement is skipped';

forget($node);
calls($node, '', $slow);
sql('SELECT pg_margin_reject(queryid) FROM pg_margin_verdicts');
is rescued(calls($node, '', $slow)) . reasons(), '0plan_is_fixed', 'nor is a rejected statement';
sql('SELECT pg_margin_release(queryid) FROM pg_margin_controls');

forget($node);
calls($node, '', ($slow) x 2);
sql('SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts');
is rescued(calls($node, new_notes(20000), $slow)) . reasons(), '0plan_is_fixed',
  'nor a pinned plan';

done_testing;
