# A rewritten plan is a rival like any other: in a rescue, as a verdict, pinned, exported and advised.
use strict;
use warnings;

use Test::More;
use Traffic;

my $node = start_traffic_node('rewritten');

sub sql { return $node->safe_psql('postgres', shift) }

sql(<<'END');
CREATE TABLE tills WITH (fillfactor = 10) AS
SELECT g AS id, g % 10 AS store, g % 97 AS cents, g * 7 % 20000 + 1 AS note FROM generate_series(1, 4000) AS g;
CREATE INDEX ON tills (id);
CREATE INDEX ON tills (note);
CREATE INDEX notes_body ON notes (body);
VACUUM ANALYZE tills;
END

my $average = 'SELECT count(*) FROM tills t WHERE id <= 1000 AND cents > (SELECT avg(cents) FROM tills s WHERE s.store = t.store)';
my %cases   = (
    remember_subqueries => [ $average, qr/^subquery's result remembered/, qr/correlated subquery runs again/ ],
    split_or            => [
        q{SELECT n.team, t.cents FROM notes n JOIN tills t ON t.note = n.id WHERE n.body = 'note 8' OR t.id = 9 ORDER BY 1},
        qr/^one branch for each side/, qr/UNION ALL/ ],
    inline_ctes => [
        'WITH n AS (SELECT * FROM notes) SELECT (SELECT team FROM n WHERE id = 5), (SELECT team FROM n WHERE id = 6)',
        qr/^CTE inlined/, qr/NOT MATERIALIZED/ ],
    anti_join => [
        'SELECT count(*) FROM tills WHERE id <= 300 AND note + 20000 NOT IN (SELECT id FROM notes)',
        qr/^NOT IN as an anti join/, qr/NOT EXISTS/ ]);
my $setup = q{SET work_mem = '64kB'; SET enable_material = off};

for my $name (sort keys %cases) {
    my ($query, $words, $advice) = @{ $cases{$name} };
    forget($node);
    my ($stock) = on_stock($node, $setup, $query);
    my @calls = calls($node, $setup, ($query) x 3);
    is answers(@calls), answers(($stock) x 3), "$name: stock's rows";
    cmp_ok $calls[2]{pages}, '<', $stock->{pages} / 5, '... for a fifth of the pages by the third call';
    cmp_ok $calls[0]{own}, '<', $stock->{pages}, '... and rescued at the first' if $name ne 'split_or';
    like sql('SELECT difference FROM pg_margin_verdicts'), $words,                '... with its words';
    like sql('SELECT hint FROM pg_margin_verdicts'),       qr/^Rewrite\($name\)/, '... a hint that pg_hint_plan would not read';
    like sql('SELECT advice FROM pg_margin_violations'),   $advice,               '... and the rewrite as advice';
}

my ($stock) = on_stock($node, '', $average);
sub is_fast { return cmp_ok $_[0]{own}, '<', $stock->{pages} / 5, $_[1] }

forget($node);
my @prepared = calls($node, 'PREPARE above (int) AS ' . $average =~ s/1000/\$1/r, ('EXECUTE above (1000)') x 9);
is answers(@prepared), answers(($stock) x 9), "a prepared statement has stock's rows";
is_fast($prepared[-1], '... and the rewrite, past its fifth call');

forget($node);
calls($node, '', $average);
worker_catches_up($node);
my $export = sql('SELECT pg_margin_export()');
like $export, qr/"remember_subqueries"/, 'an export names the rewrite';
forget($node);
is sql("SELECT imported FROM pg_margin_import(\$json\$$export\$json\$)"), 't', '... and is imported';
is_fast(calls($node, 'SET pg_margin.rescue = off', $average), '... to steer the first call');

forget($node);
like sql("SELECT plan FROM pg_margin_explain(\$\$$average\$\$) WHERE hint ~ '^Rewrite'"), qr/Memoize/, 'pg_margin_explain shows it';
my $id = sql("SELECT pg_margin_force(\$\$$average\$\$, 'Rewrite(remember_subqueries)')");
is_fast(calls($node, '', $average =~ s/1000/999/r), 'it can be forced by its name alone, for any constants');
like sql('SELECT hint, difference FROM pg_margin_verdicts'), qr/^Rewrite\(remember_subqueries\) .*\|subquery's result remembered/,
  '... and the pin says so';
$node->restart;
is_fast(calls($node, '', $average), '... also after a restart');
sql("SELECT pg_margin_release($id)");

forget($node);
is sql(   'SET pg_margin.mode = observe; SET pg_margin.on_violation = error; SET pg_margin.min_cost = 0;'
        . "SET pg_margin.error_bound = 0; $cases{inline_ctes}[0]"), '6|7', 'a rewrite makes no tie to refuse';

my $sorted = '(SELECT * FROM tills WHERE id < 40 ORDER BY cents DESC) s';
for (
    [   'a filter on sorted rows',
        "SELECT string_agg(id::text, ',') FROM $sorted WHERE id = 1 OR EXISTS (SELECT FROM notes n WHERE n.id = s.note AND n.id > s.id)" ],
    [   'a setting that the statement changes',
        q{SET app.id = 0; SELECT set_config('app.id', id::text, true), (SELECT count(*) FROM tills s WHERE s.store = t.store AND s.id <= current_setting('app.id')::int)
          FROM tills t WHERE id < 40} ],
    [   'an unused column that would fail',
        q{WITH c AS (SELECT store, count(*) AS n, to_date('junk', 'YYYY') FROM tills GROUP BY 1) SELECT sum(n) FROM c} ],
    [   'a recursion that IN stops',
        'SELECT count(*) FROM tills t WHERE id < 4 AND 5 IN (WITH RECURSIVE up (n) AS (SELECT t.id UNION ALL SELECT n + 1 FROM up) TABLE up)' ])
{
    my ($name, $query) = @$_;
    is sql("SET statement_timeout = '10s'; SET pg_margin.debug_rewrites = 127; $query"), sql("SET pg_margin.mode = off; $query"), "no rewrite changes $name";
}

sql(<<'END');
CREATE TABLE depots AS SELECT g AS id, 'depot ' || g AS code FROM generate_series(0, 7) AS g;
CREATE TABLE parcels (depot int, grams int) PARTITION BY HASH (depot);
SELECT format('CREATE TABLE parcels_%s PARTITION OF parcels FOR VALUES WITH (MODULUS 8, REMAINDER %1$s)', g) FROM generate_series(0, 7) AS g \gexec
INSERT INTO parcels SELECT g % 8, g FROM generate_series(1, 8000) AS g;
SELECT format('ANALYZE parcels_%s', g) FROM generate_series(0, 7) AS g \gexec
CREATE TABLE copies (id int);
VACUUM ANALYZE depots, copies;
END
my $by_depot = q{SELECT sum(grams) FROM parcels p JOIN depots d ON d.id = p.depot WHERE d.code = 'depot 3'};
for (
    [ 'subquery per row',          $average,  qr/scans public.tills for each row/ ],
    [ 'partition key from a join', $by_depot, qr/depot of public.parcels .* all 8 partitions/ ],
    [ 'stale statistics',          $by_depot, qr/public.parcels has never been analyzed.*ANALYZE public.parcels;/ ],
    [ 'work_mem', 'SELECT * FROM tills ORDER BY cents', qr/A sort only just outgrows work_mem/ ],
    [   'rescans its target', 'INSERT INTO copies SELECT id FROM tills t WHERE NOT EXISTS (SELECT FROM copies c WHERE c.id < t.id AND c.id > t.id)',
        qr/ON CONFLICT DO NOTHING/ ])
{
    my ($cause, $query, $words) = @$_;
    like sql("SET work_mem = '128kB'; SET enable_nestloop = @{[ $cause =~ /rescans/ ? 'on' : 'off' ]};"
          . "SELECT advice, cure FROM pg_margin_advice(\$\$$query\$\$) WHERE cause = '$cause'"), $words, "advice names the cause: $cause";
}

done_testing;
