# What we may cost is bounded for a top-level statement and for the server, and not call by call.
use strict;
use warnings;

use List::Util qw(max);
use MarginTest qw(RACE_NOW);
use File::Basename qw(dirname);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use Traffic;

my $node = start_traffic_node('harm', 'autovacuum = off');

sub sql { return $node->safe_psql('postgres', shift) }

# ---- A function that calls itself ----

sql(slurp_file(dirname(__FILE__) . '/../lib/recursion.sql') . <<'END');
CREATE FUNCTION deepest() RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    low int := 1;
    high int := 3000;
BEGIN
    WHILE low < high LOOP
        BEGIN
            low := depth((low + high + 1) / 2);
        EXCEPTION WHEN statement_too_complex THEN
            high := (low + high + 1) / 2 - 1;
        END;
    END LOOP;
    RETURN low;
END $$
END
my $deepest = sql('SET pg_margin.mode = off; SELECT deepest()');
cmp_ok $deepest, '<', 3000, 'a recursion ends at the stack limit';
cmp_ok sql("SET pg_margin.mode = $_; SELECT deepest()"), '>=', 0.9 * $deepest, "... and gets nearly as deep in $_"
  for qw(observe resolve);
forget($node);
my @recursions = ('SELECT depth(250)') x 3;
my @stock      = on_stock($node, '', @recursions);
my @calls      = calls($node, 'SET pg_margin.trial_runner = session', @recursions);
is answers(@calls), answers(@stock), "a recursion 250 deep gives stock's answers";
cmp_ok pages(@calls), '<', 2 * pages(@stock), '... in under twice its time';

# ---- A plan that is lent ----

sql(<<'END');
CREATE TABLE events (id int PRIMARY KEY, tenant int, body text) WITH (fillfactor = 10);
INSERT INTO events SELECT g, CASE WHEN g > 40000 THEN 11 + g % 4 ELSE 1 + g % 4 END, 'event' FROM generate_series(1, 40600) AS g;
CREATE INDEX ON events (tenant);
ALTER TABLE events ALTER tenant SET (n_distinct = 10000);
VACUUM ANALYZE events;
END
my $fresh = 0;

sub newest_events {
    my ($tenant, $lock) = @_;
    $fresh++;
    return "SELECT id FROM events WHERE tenant = (SELECT $tenant) AND id <> -$fresh ORDER BY id DESC LIMIT 200 $lock";
}

# No worker starts, as the tests' clock would not see its pages.
my $parallel = 'SET max_parallel_workers = 0; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_index_scan_size = 0';
for my $case ([ 'finds its rows and crawls on', '', '' ], [ 'is parallel', $parallel, '' ], [ 'locks rows', '', 'FOR SHARE' ]) {
    my ($name, $setup, $lock) = @$case;
    my @large = map { newest_events(1 + $_ % 4, $lock) } 1 .. 12;
    my @small = map { newest_events($_, $lock) } 11 .. 14;
    forget($node);
    @stock = on_stock($node, $setup, @large, @small);
    @calls = calls($node, $setup, @large, @small);
    is answers(@calls), answers(@stock), "a lent plan that $name gives stock's answers";
    cmp_ok $calls[11]{pages}, '<', $stock[11]{pages} / 2, '... helps the large tenants';
    cmp_ok max(map { $_->{pages} } @calls[ 12 .. 15 ]), '<', $stock[0]{pages} / 2, '... and is taken back from the small ones';
}

# The rows of the small tenants are too wide to be held back.
sql(q{UPDATE events SET body = repeat('x', 700) WHERE tenant > 10; VACUUM events});
{
    my @queries = map { newest_events($_, '') =~ s/SELECT id/SELECT id, length(body), body/r } (map { 1 + $_ % 4 } 1 .. 12), 11, 12;
    forget($node);
    @stock = on_stock($node, q{SET work_mem = '64kB'}, @queries);
    @calls = calls($node, q{SET work_mem = '64kB'}, @queries);
    is answers(@calls), answers(@stock), "a lent plan whose rows pass work_mem gives stock's answers";
    cmp_ok $calls[11]{pages}, '<', $stock[11]{pages} / 2, '... helps the large tenants';
    cmp_ok max(map { $_->{pages} } @calls[ 12, 13 ]), '<', $stock[0]{pages} / 2, '... and is taken back before they are sent';
}

# ---- Connections that meet the same bad plan ----

sql(<<'END');
CREATE FUNCTION waits(id int) RETURNS boolean STABLE COST 0.001 LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_read_only') = 'on' THEN -- no rival ends the search
        PERFORM pg_sleep(0.01);
        RETURN true;
    END IF;
    WHILE id = current_setting('app.waits_at', true)::int AND EXISTS (SELECT FROM pg_lock_status() WHERE locktype = 'advisory') LOOP
        PERFORM pg_sleep(0.01);
    END LOOP;
    RETURN true;
END $$
END
forget($node);
my $gate = $node->background_psql('postgres');
$gate->query_safe('SELECT pg_advisory_lock(1)');
my $searcher = $node->background_psql('postgres');

# A turn lasts twice as long as its call has taken.
$searcher->query_until(qr/started/,
    "SET app.waits_at = 29500; SET pg_margin.trial_runner = session;\n\\echo started\nSELECT pg_sleep(5) \\;" . newest_notes('1 AND waits(id)') . ";\n");
$node->poll_query_until('postgres',
    q{SELECT count(*) > 0 FROM pg_stat_activity JOIN pg_locks USING (pid)
       WHERE wait_event = 'PgSleep' AND relation = 'notes'::regclass})
  or die 'the first connection did not stop';
my $trials = status($node, 'trials');
is sql('SET pg_margin.trial_runner = session;' . newest_notes('2 AND waits(id)')), sql('SET pg_margin.mode = off;' . newest_notes(2)),
  'while one connection has the turn to search, another runs on';
is status($node, 'trials, rescues'), "$trials|0", '... with no search of its own';
sleep 12;
forget($node);
sql('SET pg_margin.trial_runner = session;' . newest_notes('3 AND waits(id)'));
cmp_ok status($node, 'trials'), '>', 0, '... until the turn of one that is held up lapses';
$gate->quit;
$searcher->quit;

# ---- A write that reads its own target ----

sql(<<'END');
CREATE TABLE seen (id int);
CREATE TABLE arrivals AS SELECT g AS id FROM generate_series(1, 3000) AS g;
CREATE TABLE fresh (id int);
INSERT INTO seen SELECT generate_series(1, 3000);
ANALYZE arrivals, seen;
DELETE FROM seen WHERE id > 1;
END
my $insert = 'INSERT INTO seen SELECT id FROM arrivals AS a WHERE NOT EXISTS (SELECT FROM seen WHERE id = a.id)';
forget($node);
sql('SET pg_margin.min_cost = 0; SET pg_margin.error_bound = 1; SET pg_margin.io_error_bound = 1; SET enable_material = off;'
      . 'SET enable_mergejoin = off;' . RACE_NOW . "BEGIN; $insert; ROLLBACK");
is sql('SELECT rivals > 0, (SELECT count(*) FROM pg_margin_verdicts) FROM pg_margin_status'), 't|0',
  'a rival that would read its target for each row does not win by a trial';

sql(<<'END');
CREATE TABLE ledger (batch int, amount int) WITH (fillfactor = 10);
INSERT INTO ledger SELECT g, g FROM generate_series(1, 40000) AS g;
CREATE INDEX ON ledger (batch);
CREATE TABLE staged AS SELECT g AS batch, g AS amount FROM generate_series(1, 20000) AS g;
ANALYZE ledger, staged;
DELETE FROM staged;
INSERT INTO staged SELECT 0, g FROM generate_series(1, 100) AS g;
END
my $unbooked = 'SELECT * FROM staged AS s WHERE NOT EXISTS (SELECT FROM ledger AS l WHERE l.batch = s.batch AND l.amount > 0)';

sub verdicts_after {
    forget($node);
    sql('SET pg_margin.min_cost = 0; SET pg_margin.error_bound = 1; SET pg_margin.io_error_bound = 1; SET enable_mergejoin = off;'
          . RACE_NOW . "BEGIN; $_[0]; ROLLBACK");
    return sql('SELECT count(*) FROM pg_margin_verdicts');
}
is verdicts_after($unbooked),                      1, 'a loop over an index wins a query';
is verdicts_after("INSERT INTO ledger $unbooked"), 0, '... but not an insert, whose rows may all have one key';
is verdicts_after("WITH booked AS (INSERT INTO ledger $unbooked) SELECT"), 0, '... also in a CTE';
sql('ALTER TABLE ledger RENAME TO part; CREATE TABLE ledger (LIKE part) PARTITION BY RANGE (batch); ALTER TABLE ledger ATTACH PARTITION part DEFAULT; ANALYZE ledger');
is verdicts_after($unbooked) . verdicts_after("INSERT INTO ledger $unbooked"), '10', '... or through a partitioned table';

done_testing;
