# Two rivals that a setting would also give: the same plan without JIT, and a custom plan.
use strict;
use warnings;

use Test::More;
use Traffic;

my $node = start_traffic_node('settings');
sub sql { return $node->safe_psql('postgres', shift) }

# Five alarms are due, but the generic plan takes a third of them to be.
sql(<<'END');
CREATE TABLE alarms (id int PRIMARY KEY, due int NOT NULL, note text) WITH (fillfactor = 10);
INSERT INTO alarms SELECT g, CASE WHEN g > 20000 THEN 0 ELSE 1000 + g END, repeat('.', 300) FROM generate_series(1, 20005) AS g;
CREATE INDEX alarms_due ON alarms (due);
ANALYZE alarms;
CREATE FUNCTION take(clock int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    taken int;
BEGIN
    SELECT id INTO taken FROM alarms WHERE due <= clock ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED;
    RETURN taken;
END $$;
END
my @takes = map { "SELECT take($_)" } 1 .. 12;
my @stock = on_stock($node, '', @takes);
my @calls = calls($node, '', @takes);
cmp_ok $stock[5]{pages}, '>', 100 * $stock[4]{pages}, 'on stock, a dequeue goes generic at its sixth call';
is answers(@calls), answers(@stock), 'it gets the same rows';
cmp_ok pages(@calls[ 7 .. 11 ]), '<', pages(@stock[ 7 .. 11 ]) / 5, '... in a fifth of the time from its eighth';
like sql('SELECT DISTINCT difference, hint FROM pg_margin_verdicts'),
  qr/; custom plan instead of generic\|.*Set\(plan_cache_mode force_custom_plan\)/, 'the view names the rival';
like sql('SELECT cure FROM pg_margin_violations'), qr/^ALTER ROLE .* SET plan_cache_mode = force_custom_plan;/, '... and the cure';
like sql('SELECT pg_margin_export()'), qr/"generic": true/, '... and so does an export';

@calls = calls($node, '', @takes, 'SET plan_cache_mode = force_generic_plan; SELECT take(13)');
cmp_ok $calls[-1]{own}, '>', 0.9 * $stock[-1]{own}, "the session's plan_cache_mode is obeyed, also by a cached plan";
sql('ALTER FUNCTION take SET plan_cache_mode = force_generic_plan');
cmp_ok((calls($node, '', @takes))[-1]{own}, '>', 0.9 * $stock[-1]{own}, "and the function's");

sql('ALTER DATABASE postgres SET jit = on; ALTER DATABASE postgres SET jit_above_cost = 50');
if (sql('SELECT pg_jit_available()') ne 't') {
  SKIP: { skip 'this server cannot compile', 1 }
    done_testing();
    exit;
}

# The estimate is of thousands of rows, and the run touches a few pages.
sql('CREATE TABLE tiny (n int); INSERT INTO tiny VALUES (1), (2); ALTER DATABASE postgres SET pg_margin.min_cost = 50');
sub query { return 'SELECT count(*) FROM tiny AS a, tiny AS b WHERE a.n + b.n > ' . shift }

# A letter for each call: J if it compiled.
sub compiles {
    my ($setup, @queries) = @_;
    my $plans = sql(join ";\n", $setup, map { ("EXPLAIN (ANALYZE) $_", "SELECT 'end'") } @queries);
    return join '', map { /^JIT:/m ? 'J' : '-' } split /^end$/m, $plans;
}

forget($node);
is compiles('', (query(0)) x 5), 'J----', 'a plan that compiles in vain does so once';
is sql(q{SELECT state, reason, difference, hint ~ 'Set\(jit off\)' FROM pg_margin_verdicts}),
  'confirmed|compiling took longer than running|the same plan without JIT|t', 'the view says so';
like sql('SELECT cure FROM pg_margin_violations'), qr/^ALTER ROLE .* SET jit = off;/, '... and names the cure';
is compiles('SET jit = on', (query(0)) x 3), 'JJJ', "the session's jit is obeyed";
is compiles('', query(0)), '-', '... and the verdict stays for the others';

my $export = sql('SELECT pg_margin_export()');
like $export, qr/"families": \["jit"\]/, 'an export names it';
forget($node);
sql("SELECT pg_margin_import(\$\$$export\$\$)");
is compiles('', query(0)), '-', '... and an import brings it back';

forget($node);
is compiles('', map { query(-$_) } 1 .. 6), 'J-----', 'constants that never repeat learn from the first';
forget($node);
like compiles('PREPARE q AS ' . query('$1'), map { "EXECUTE q (-$_)" } 1 .. 10), qr/^J-{4}J?-{4,5}$/, 'and so does a prepared statement';
forget($node);
is compiles('SET pg_margin.trial_budget = 0', (query(0)) x 3) . status($node, 'trials'), 'J--0', 'it takes no trial';

forget($node);
is compiles('SET pg_margin.mode = observe', (query(0)) x 3), 'JJJ', 'observe changes nothing';
is sql('SELECT outcome, difference FROM pg_margin_violations'), 'measured|the same plan without JIT', '... but reports it';
forget($node);
like sql("SELECT cause, cure FROM pg_margin_advice('@{[ query(0) ]}')"), qr/^jit\|.* SET jit = off;$/m, 'advice finds it unaided';
is sql("SELECT difference FROM pg_margin_explain('@{[ query(0) ]}', true) WHERE chosen"), 'the same plan without JIT',
  '... and so does pg_margin_explain';

forget($node);
sql("SET jit_above_cost = -1; SET pg_margin.mode = observe; SET pg_margin.min_cost = 0; @{[ query(0) ]}; SELECT pg_margin_freeze()");
is compiles('', query(0), query(1)), '--', 'a plan that was frozen without JIT stays so';

done_testing();
