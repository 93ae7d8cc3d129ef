# mode = advise measures what resolve would save, lists the cures, and tells why.
use strict;
use warnings;

use MarginTest qw(plan_of);
use Operator qw(queryid_of error_of);
use Test::More;
use Traffic;

my $node = start_traffic_node('advise', 'pg_margin.mode = advise');

sub sql { return $node->safe_psql('postgres', shift) }

sub run {
    sql("$_;") and worker_catches_up($node) for @_;
    return;
}

sub why { return sql(($_[1] // '') . 'SELECT * FROM pg_margin_why(' . queryid_of($node, $_[0]) . ')') }

sub stake_of { return sql('SELECT time_at_stake_ms FROM pg_margin_violations WHERE queryid = ' . queryid_of($node, shift)) }

sql(<<'END');
CREATE TABLE visits AS SELECT g AS id, g % 1000 AS page, g % 7 AS day, repeat('.', 300) AS pad FROM generate_series(1, 30000) AS g;
VACUUM ANALYZE visits;
CREATE ROLE visitor;
END

# ---- Stakes ----

my $harmless = 'SELECT count(body) FROM notes WHERE team = 11 AND id > 0';
my @dormant  = map { newest_notes($_) } (1 .. 10) x 2;
my @stock    = on_stock($node, '', @dormant);
my @calls    = calls($node, '', @dormant);
is(answers(@calls), answers(@stock), "advise gives stock's answers");
is(pages(@calls),   pages(@stock),   '... and its callers read no page more or less');
forget($node);
run(@dormant, ($harmless) x 20);
like(plan_of($node, newest_notes(), ''), qr/notes_pkey/, 'no plan has changed');
is(sql('SELECT DISTINCT state FROM pg_margin_verdicts'), 'proposed', 'the winner is only proposed');
like(sql('SELECT outcome, query FROM pg_margin_violations LIMIT 1'), qr/^measured\|.*ORDER BY id DESC/,
    'the statement that it helps comes first');
my $gain = pages(@stock) * PAGE_MS;
cmp_ok(abs(stake_of(newest_notes()) / $gain - 1), '<', 0.25, '... with the time that all its calls would save');
cmp_ok(stake_of($harmless) || 0, '<', $gain / 100, 'a harmless tie has nothing at stake');
is(sql('SELECT sum(saved_ms), sum(worker_ms) > 0 FROM pg_margin_savings'), '0|t', 'nothing is claimed as saved');

like(why(newest_notes()), qr/only mode = resolve changes plans.*In trials a rival \(.*notes_team.*\) took [\d.]+ ms.*^Next: \S/ms,
    'pg_margin_why tells which plan runs, what was tried, and what to do');

# ---- Cures ----

my $by_page = 'SELECT count(pad) FROM visits WHERE page = 424';
my $by_day  = 'SELECT count(pad) FROM visits WHERE page = 424 AND day = 3';
run(($by_page) x 8, ($by_day) x 4);
is(sql('SELECT count(DISTINCT cure) FROM pg_margin_variants() WHERE cure ~ $$visits$$'), 2, 'two statements want two indexes');
my $cures = q{FROM pg_margin_cures WHERE relation = 'visits'::regclass};
is(sql("SELECT cause, statements, cure ~ 'page, day' $cures"), 'missing index|2|t', 'the longer covers the shorter');
my ($cure, $promised, $bytes) = split /\|/, sql("SELECT cure, saving_ms, index_bytes $cures");
sql('SELECT pg_sleep(1); INSERT INTO visits SELECT * FROM visits LIMIT 100');
ok($node->poll_query_until('postgres', "SELECT writes_per_second BETWEEN 0.1 AND 100 $cures"), "its table's writes show");
like(why($by_page), qr/^Next: CREATE INDEX/m, 'it is the next command');
is(sql('SET ROLE visitor; SELECT count(*) FROM pg_margin_cures'), 0, "another role's cures are hidden");

my $before = pages(on_stock($node, '', ($by_page) x 8, ($by_day) x 4));
sql($cure);
my $saved = ($before - pages(on_stock($node, '', ($by_page) x 8, ($by_day) x 4))) * PAGE_MS;
cmp_ok($saved, '>=', $promised / 2, 'it saves what it promised');
cmp_ok($promised, '>=', $saved / 3, '... and not far more');
is(sql("SELECT $bytes / pg_relation_size(indexrelid) BETWEEN 1 AND 4 FROM pg_index WHERE indrelid = 'visits'::regclass"),
    't', 'its size was known');
is(sql("SELECT count(*) $cures"), 0, 'once applied, it leaves the list');
run("$by_page;" x 5);
is(sql(q{SELECT detail ~ 'missing index on visits', after_ms < before_ms / 10 FROM pg_margin_events WHERE event = 'cured'}),
    't|t', 'the history has the times before and after');

sql('CREATE TABLE letters AS SELECT g % 1000 AS box, g % 2 = 0 AS sent, nullif(g % 3, 0) AS reply, repeat($$.$$, 100) AS pad'
      . ' FROM generate_series(1, 60000) g; ANALYZE letters');
run(map { ("SELECT count(pad) FROM letters WHERE box = 6 AND $_") x 8 } 'sent', 'reply IS NULL');
my $for_letters = q{FROM pg_margin_cures WHERE relation = 'letters'::regclass};
is(sql("SELECT count(DISTINCT split_part(cure, ' ', 7)) $for_letters"), 2, 'two partial indexes on one key have two names');
sql(sql("SELECT cure $for_letters AND cure ~ 'sent'"));
like(sql("SELECT cure $for_letters"), qr/\A.* WHERE reply IS NULL;\z/, '... and one does not pass for the other');
is(sql("BEGIN; ALTER TABLE letters $_; SELECT count(*) FROM pg_margin_cures WHERE cure ~ 'letters'; ROLLBACK"), 0, "a cure that no longer runs is not listed: $_")
  for 'DROP box', 'RENAME reply TO answer', 'RENAME TO mail';

# ---- Why not ----

my $catalog = 'SELECT count(*) FROM pg_class WHERE relpages > 7';
my $wide    = 'SELECT 1 FROM ' . join ' UNION ALL SELECT 1 FROM ', map {"visits AS v$_ WHERE page = 1"} 1 .. 70;
run($catalog, "SET pg_margin.min_cost = 0; $wide");
like(why($wide), qr/is not checked: .*\b(relations|tables)/, 'a statement that was skipped says why');
like(why($catalog), qr/^The planner's plan runs.*^Next: /ms, 'so does one that is not known');
sql('SELECT pg_margin_exclude(' . queryid_of($node, $harmless) . ')');
like(why($harmless), qr/operator has excluded it.*Next: SELECT \* FROM pg_margin_release/s, '... and one that is excluded');
unlike(why($_), qr/424/, 'no constant shows') for $by_page, $by_day;
like(why(newest_notes(), 'SET ROLE visitor;'), qr/\AThe planner's plan runs, and no statement that you may read/,
    "nor does another role's statement");
like(error_of($node, 'SELECT pg_margin_why(NULL)'), qr/queryid/, 'NULL is refused');
like(sql('SELECT pg_margin_why(' . queryid_of($node, newest_notes()) . ')'), qr/^Next: /m, 'it works in a select list');

# ---- A generic plan ----

# Few alarms are due, but the generic plan takes a third of them to be.
sql(<<'END');
CREATE TABLE alarms (id int PRIMARY KEY, due int) WITH (fillfactor = 10);
INSERT INTO alarms SELECT g, 100000 - g FROM generate_series(1, 20000) AS g;
CREATE INDEX ON alarms (due);
ANALYZE alarms;
CREATE FUNCTION take(now int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN RETURN (SELECT id FROM alarms WHERE due < now ORDER BY id LIMIT 1); END $$;
END
my @takes = ('SELECT take(80005)') x 12;
@stock = on_stock($node, '', @takes);
cmp_ok($stock[-1]{pages}, '>', 20 * $stock[4]{pages}, 'on stock, a function goes generic');
is(join(' ', map { $_->{pages} } (calls($node, '', @takes))[ -3 .. -1 ]), join(' ', map { $_->{pages} } @stock[ -3 .. -1 ]), 'so it does in advise');
worker_catches_up($node);
like(sql(q{SELECT outcome, difference, cure FROM pg_margin_violations WHERE query ~ 'alarms'}),
    qr/^measured\|.*custom plan instead of generic\|.*force_custom_plan/s, '... where it is raced with its values');

forget($node);
my $quoted = 'SELECT id FROM alarms WHERE due < $1 ORDER BY id LIMIT 1';
my @executions = ('EXECUTE q (80005)') x 9;
calls($node, "PREPARE q (int) AS $quoted; SET pg_margin.min_cost = 0", @executions[ 0 .. 3 ]);
worker_catches_up($node);
sql('SELECT pg_margin_freeze()');
is((calls($node, "PREPARE q (int) AS $quoted", @executions))[-1]{pages},
    (on_stock($node, "PREPARE q (int) AS $quoted", @executions))[-1]{pages}, 'a pin of its custom plan does not unseat it');

done_testing();
