# Wherever a plan is given up, the client gets the very messages that stock would have sent.
use strict;
use warnings;

use ForcedRescue;
use MarginFaults qw(log_is_clean);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_rescue_node(
    'answers', "shared_preload_libraries = 'pg_stat_statements, pg_margin, auto_explain'",
    'work_mem = 64kB', 'hash_mem_multiplier = 1');
my $wire = Wire->new($node);
$wire->value(<<'END');
CREATE EXTENSION pg_stat_statements;
CREATE TABLE letters (id int PRIMARY KEY, body text);
ALTER TABLE letters ALTER body SET STORAGE EXTERNAL;
INSERT INTO letters SELECT g, repeat(md5(g::text), 100) FROM generate_series(1, 20) AS g;
CREATE TABLE altered AS SELECT id FROM items WHERE id < 40;
CREATE INDEX ON altered (id);
ALTER TABLE altered ADD added int DEFAULT 5;
CREATE TABLE parts (LIKE items INCLUDING INDEXES) PARTITION BY HASH (id);
CREATE TABLE parts_0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parts SELECT * FROM items WHERE id < 500;
CREATE TABLE guarded (LIKE items INCLUDING INDEXES);
INSERT INTO guarded SELECT * FROM items WHERE id < 500;
CREATE ROLE tenant;
GRANT SELECT ON guarded TO tenant;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON guarded USING (kind = current_setting('test.kind')::int);
SET test.kind = 3;
ANALYZE letters, altered, parts, guarded;

CREATE FUNCTION as_tenant() RETURNS SETOF int STABLE SECURITY DEFINER LANGUAGE sql
AS 'SELECT id FROM guarded ORDER BY id';
ALTER FUNCTION as_tenant OWNER TO tenant;
CREATE FUNCTION ids_of(int) RETURNS SETOF int STABLE STRICT LANGUAGE sql
AS 'SELECT id FROM items WHERE kind = $1 AND id < 200 ORDER BY id';
CREATE FUNCTION expanded(id int) RETURNS int[] STABLE LANGUAGE plpgsql AS $$
DECLARE
    result int[] := '{}';
BEGIN
    result[1] := id;
    RETURN result;
END $$;
CREATE FUNCTION count_of(wanted int) RETURNS bigint STABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT count(note) FROM items WHERE kind = wanted);
END $$;
CREATE FUNCTION report(wanted int) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    n bigint;
BEGIN
    RETURN QUERY SELECT note FROM items WHERE kind = wanted ORDER BY id;
    GET DIAGNOSTICS n = ROW_COUNT;
    RETURN NEXT n;
    PERFORM FROM items WHERE kind = wanted;
    GET DIAGNOSTICS n = ROW_COUNT;
    RETURN NEXT n;
    SELECT id INTO n FROM items WHERE kind = wanted ORDER BY id DESC;
    RETURN NEXT n;
    SELECT id INTO n FROM items WHERE kind = wanted AND note = '';
    RETURN NEXT FOUND;
    SELECT id INTO STRICT n FROM items WHERE kind = wanted AND id < 50;
    RETURN NEXT n;
    BEGIN
        SELECT id INTO STRICT n FROM items WHERE kind = wanted;
    EXCEPTION WHEN too_many_rows THEN
        RETURN NEXT SQLERRM;
    END;
END $$;
CREATE FUNCTION grow() RETURNS bigint LANGUAGE sql
AS $$INSERT INTO kinds VALUES (100 + (SELECT count(*) FROM kinds), 'new') RETURNING 0$$;
CREATE FUNCTION is_read_only() RETURNS text STABLE LANGUAGE plpgsql
AS $$BEGIN RETURN current_setting('transaction_read_only'); END$$;
CREATE FUNCTION kinds_seen() RETURNS bigint STABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT count(name) FROM kinds WHERE kind > 40);
END $$;
CREATE FUNCTION cursor_on(id int) RETURNS refcursor STABLE LANGUAGE plpgsql AS $$
DECLARE
    result refcursor := 'on_' || id;
BEGIN
    OPEN result FOR SELECT id;
    RETURN result;
END $$;
CREATE FUNCTION set_mark() RETURNS void LANGUAGE plpgsql AS 'BEGIN SET LOCAL test.mark = 1; END';
CREATE FUNCTION marks() RETURNS void STABLE LANGUAGE plpgsql AS 'BEGIN PERFORM set_mark(); END';
END

my @STEPS = (1, 2, 3, 5, 9, 20, 60, 250, 1500, 5000);

# Forces a rescue at later and later steps, until the plan ends first.
sub answers_as_stock {
    my ($name, $request, $setup) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    $wire->value("BEGIN; $setup; COMMIT") if $setup;
    my $expected = on_stock($wire, $request);
    my ($reply, $rescues, @rescued);
    for my $step (@STEPS) {
        ($reply, $rescues) = rescued_at($wire, $step, $request);
        last if $reply ne $expected || !$rescues;
        push @rescued, $step;
    }
    ok($reply eq $expected && $expected !~ /^error/m && @rescued, "$name: rescued at @rescued")
      or diag 'got: ', substr($reply, 0, 600), "\nexpected: ", substr($expected, 0, 600);
    $wire->value("RESET ALL; SET test.kind = 3") if $setup;
    return;
}

sub is_left_alone {
    my ($name, $request) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is_deeply([ rescued_at($wire, 1, $request) ], [ on_stock($wire, $request), 0 ], "$name is left alone");
}

my $some = 'SELECT id, note FROM items WHERE kind = 3 ORDER BY id';
my %statements = (
    'held rows'       => 'SELECT * FROM items WHERE id < 300 ORDER BY id',
    'no row'          => q{SELECT id FROM items WHERE kind = 3 AND note = ''},
    'no column'       => 'SELECT FROM items WHERE kind = 3',
    'junk columns'    => 'SELECT kind FROM items WHERE id < 100 ORDER BY note',
    'toasted values'  => 'SELECT * FROM letters WHERE id < 9 ORDER BY id',
    'an added column' => 'SELECT * FROM altered WHERE id < 30 ORDER BY id',
    'records and expanded arrays' =>
      'SELECT items, (id, (kind, note)), expanded(id) FROM items WHERE id < 30 ORDER BY id',
    'a sort and a result on disk' => 'SELECT * FROM items WHERE id > 0 ORDER BY note',
    'a hash join on disk' =>
      'SELECT count(*), max(a.note || b.note) FROM items a JOIN items b ON a.id + 1 = b.id + 2',
    'a hash aggregate on disk' =>
      'SELECT count(*), max(n) FROM (SELECT note, count(*) AS n FROM items WHERE id > 0 GROUP BY note) AS g',
    'ordered aggregates and grouping sets' =>
      'SELECT kind, count(DISTINCT note), percentile_disc(0.5) WITHIN GROUP (ORDER BY note)
       FROM items WHERE id < 900 GROUP BY ROLLUP (kind) ORDER BY kind',
    'window functions' =>
      'SELECT lead(id, 3) OVER w, ntile(4) OVER w, sum(id) OVER w FROM items WHERE id < 900
       WINDOW w AS (PARTITION BY kind % 2 ORDER BY id) ORDER BY id LIMIT 20',
    'initplans and subplans' =>
      'SELECT kind, (SELECT max(note) FROM items WHERE kind = k.kind) FROM kinds k
       WHERE kind < (SELECT min(id) + 5 FROM items WHERE kind = 3)
         AND kind NOT IN (SELECT kind FROM items WHERE id < 3) ORDER BY kind',
    'a shared and a recursive CTE' =>
      'WITH RECURSIVE few AS MATERIALIZED (SELECT * FROM items WHERE id < 60),
         chain AS (SELECT 1 AS id UNION SELECT few.id FROM chain JOIN few ON few.id = chain.id + 1)
       SELECT id, note FROM chain JOIN few USING (id) ORDER BY id',
    'set operations' =>
      'SELECT kind FROM items WHERE id < 200 EXCEPT ALL SELECT kind FROM kinds ORDER BY 1 LIMIT 30',
    'pruned partitions' =>
      'SELECT name, p.id FROM kinds k JOIN parts p ON p.id = k.kind WHERE p.id IN (1, 2, 3, (SELECT 9)) ORDER BY 2',
    'XMLTABLE' =>
      q{SELECT id, x FROM items, XMLTABLE('/a' PASSING xmlelement(name a, id) COLUMNS x int PATH '.',
          y int PATH 'b' DEFAULT (SELECT max(kind) FROM kinds WHERE kind < id)) WHERE id < 9 ORDER BY id},
    'a SQL function in mid-call' =>
      'SELECT * FROM (SELECT ids_of(kind) AS id FROM kinds WHERE kind < 4) AS s WHERE id > 60 ORDER BY id',
    'rescues within a rescue' => 'SELECT kind, count_of(kind) FROM kinds WHERE kind < 3 ORDER BY kind',
    'a policy under SECURITY DEFINER' => 'SELECT * FROM as_tenant()',
    'ROW_COUNT, FOUND and INTO'       => 'SELECT report(3)',
    'COPY'                            => "COPY ($some) TO STDOUT",
    'CREATE TABLE AS'                 => "CREATE TABLE made AS $some; TABLE made; DROP TABLE made",
    'a STABLE function after a write' =>
      'BEGIN; SELECT kinds_seen(), grow(), kinds_seen(), grow(), kinds_seen(); SELECT kinds_seen(); ROLLBACK',
    'the settings that a trial changes' =>
      q{SELECT id, current_setting('transaction_read_only'), current_setting('lock_' || 'timeout')
        FROM items WHERE id = 3 AND kind = 3},
    'a function that reads such a setting' => 'SELECT id, is_read_only() FROM items WHERE id = 3 AND kind = 3',
    'pg_settings' =>
      q{SELECT id, setting FROM items, pg_settings WHERE id = 3 AND kind = 3 AND name = 'lock_timeout'});
delete $statements{XMLTABLE} if $wire->simple(q{SELECT '<a/>'::xml}) =~ /^error/m;
answers_as_stock($_, $statements{$_}) for sort keys %statements;

my $with_value = 'SELECT id, note FROM items WHERE kind = $1 ORDER BY id';
answers_as_stock('the extended protocol', [ $with_value, [3], 0, 0 ]);
answers_as_stock('a generic plan', 'EXECUTE of_kind(3)',
    "SET pg_margin.mode = resolve; PREPARE of_kind AS $with_value;" . 'EXECUTE of_kind(3);' x 6);
answers_as_stock('a parallel rival', 'SELECT count(*), max(note) FROM items WHERE id < 30',
    'SET max_parallel_workers_per_gather = 1; SET parallel_setup_cost = 10; SET min_parallel_table_scan_size = 0');
answers_as_stock('compiled filters', q{SELECT count(*) FROM items WHERE kind = 3 AND note > '8'},
    'SET jit = on; SET jit_above_cost = 0');

my $one = 'FROM items WHERE id = 3 AND kind = 3';
for my $case (
    [ 'a cursor that a function opens', "SELECT cursor_on(id) $one; FETCH on_3" ],
    [ 'a setting that a function sets', "SELECT marks() $one; SELECT current_setting('test.mark', true)" ],
    [ 'a notice',                       "SELECT say('once') $one" ])
{
    my ($name, $sql) = @{$case};
    is_deeply([ rescued_at($wire, 1, $sql) ], [ on_stock($wire, $sql), 1 ], "$name comes once from a rescue");
}
act($wire, in_trial => q{SELECT say('at 7')}, for_real => q{SELECT say('at 7')});
answers_as_stock('a notice in mid-run', 'SELECT count(*) FROM items WHERE id < 30 AND acts(id)');
act($wire);

answers_as_stock('a portal that is fetched in parts', [ $with_value, [3], 7, 7, 0 ]);
answers_as_stock('a cursor',            "BEGIN; DECLARE c CURSOR FOR $some; FETCH ALL c; COMMIT");
answers_as_stock('a lazy SQL function', 'SELECT ids_of(3)');
is_left_alone('a serializable statement', "BEGIN ISOLATION LEVEL SERIALIZABLE; $some; COMMIT");

# Rows that were held back would be printed under the last setting.
my $zones = q{SELECT set_config('timezone', id::text, true), timestamptz '2020-01-01 00:00Z'
              FROM items WHERE id < 4 ORDER BY id};
is((rescued_at($wire, 1000, $zones))[0], on_stock($wire, $zones), 'the rows of a volatile statement are not held');

$wire->value('SELECT pg_stat_statements_reset()');
is((rescued_at($wire, 20, $some))[1], 1, 'with the rows of the trial');
act($wire, in_trial => q{SELECT say('again')});
is((rescued_at($wire, 3, ACTING))[1], 1, 'and with those of a second run');
is($wire->value(q{SELECT calls, rows FROM pg_stat_statements WHERE query LIKE 'SELECT id%' ORDER BY rows}),
    "1|9\n1|60", 'pg_stat_statements counts one call');
act($wire);

sub scan_in { return join ',', $_[0] =~ /((?:Seq|Index|Bitmap Heap) Scan)(?: using \w+)? on items/g }

my $few     = 'SELECT note FROM items WHERE id < 10';
my $planned = scan_in(on_stock($wire, "EXPLAIN $few"));
my ($analyzed) = rescued_at($wire, 3, "EXPLAIN (ANALYZE, TIMING OFF) $few");
my $rescuer = scan_in($analyzed);
ok($rescuer && $rescuer ne $planned, 'EXPLAIN ANALYZE shows the plan that took over');
like($analyzed, qr/on items .*actual rows=9(\.00)? loops=1.*Rescued After/s, 'with its rows, and says so');
$wire->value(<<'END');
CREATE TABLE copies (note text);
CREATE FUNCTION passes() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER passes BEFORE INSERT ON copies FOR EACH ROW EXECUTE FUNCTION passes();
END
($analyzed) = rescued_at($wire, 3, "EXPLAIN (ANALYZE, TIMING OFF) INSERT INTO copies $few ORDER BY note, id");
like($analyzed, qr/Rescued After.*Trigger passes: calls=9|Trigger passes: calls=9.*Rescued After/s, "... and a write's triggers");
$wire->value(<<'END');
CREATE TABLE routed (id int, note text) PARTITION BY RANGE (id);
CREATE TABLE routed_all PARTITION OF routed DEFAULT;
CREATE FUNCTION once() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DROP TRIGGER IF EXISTS once ON routed_all; RETURN NEW; END';
END
for my $other ('', 'CREATE TRIGGER passes BEFORE INSERT ON routed_all FOR EACH ROW EXECUTE FUNCTION passes()') {
    $wire->value("CREATE TRIGGER once BEFORE INSERT ON routed_all FOR EACH ROW EXECUTE FUNCTION once(); $other");
    ($analyzed) = rescued_at($wire, 3, 'EXPLAIN (ANALYZE, TIMING OFF) INSERT INTO routed SELECT id, note FROM items WHERE id < 10 ORDER BY note, id');
    like($analyzed, qr/Rescued After/, '... also if one drops itself');
}
like($analyzed, qr/Trigger passes on routed_all: calls=9/, '... with the right count for the other');
for my $analyze (qw(off on)) {
    $wire->value("SET auto_explain.log_analyze = $analyze; SET auto_explain.log_min_duration = 0");
    my $offset = -s $node->logfile;
    rescued_at($wire, 3, $few);
    is(scan_in(slurp_file($node->logfile, $offset)), $rescuer, "so does auto_explain, with log_analyze $analyze");
}
log_is_clean($node);

done_testing;
