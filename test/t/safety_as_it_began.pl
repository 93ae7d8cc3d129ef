# A plan that takes over, falls back or follows its rehearsal does so on the terms that its statement began with.
use strict;
use warnings;

use MarginFaults qw(log_is_clean RACE_ALL);
use Test::More;
use Unnoticed;

my $node = start_resolving_node('began', 'shared_buffers = 16MB');
my ($wire, $other) = map { Wire->new($node) } 1, 2;

sub learn {
    my ($statement, $calls) = @_;
    $wire->value('SELECT pg_margin_reset()');
    $wire->value($statement) for 1 .. $calls // 12;
    return steered_calls($wire) || die "no plan was chosen for $statement";
}

sub first_call_as_on_stock {
    my ($name, $script) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    $wire->value('SELECT pg_margin_reset()');
    return as_on_stock($wire, $name, $script);
}

# ---- Between a cursor's start and its fetch ----

# Team 1 has only old notes: stock walks the primary key backward, and a sort wins.
$node->safe_psql('postgres', <<'END');
CREATE TABLE notes (id int PRIMARY KEY, team int, amount text, at timestamptz) WITH (autovacuum_enabled = off);
INSERT INTO notes
SELECT g, CASE WHEN g <= 3000 THEN 1 ELSE 2 + g % 20 END, g % 97, '2020-01-01 00:00Z'::timestamptz + g * interval '1 min'
FROM generate_series(1, 200000) g;
CREATE INDEX ON notes (team);
VACUUM ANALYZE notes;
CREATE ROLE app;
CREATE SCHEMA even;
CREATE SCHEMA odd;
CREATE FUNCTION even.residue() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 0';
CREATE FUNCTION odd.residue() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
SET search_path = even, public;
CREATE FUNCTION public.is_mine(id int) RETURNS boolean STABLE LANGUAGE sql AS 'SELECT id % 2 <> 1 - residue()';
CREATE FUNCTION public.is_early(at timestamptz) RETURNS boolean STABLE LANGUAGE sql AS $$SELECT at < '2020-01-02 00:00'$$;
CREATE FUNCTION public.open_newest() RETURNS refcursor SECURITY DEFINER LANGUAGE plpgsql AS $$
DECLARE c refcursor := 'c';
BEGIN
    OPEN c NO SCROLL FOR SELECT id FROM notes WHERE team = 1 AND amount::int >= 0 ORDER BY id DESC LIMIT 3;
    RETURN c;
END $$;
END

sub cursor {
    my ($before, $condition, $between, $lock) = @_;
    return "BEGIN; $before; DECLARE c CURSOR FOR SELECT id FROM notes WHERE team = 1 AND $condition ORDER BY id DESC LIMIT 3 "
      . ($lock // '') . "; $between; FETCH ALL c; ROLLBACK";
}

first_call_as_on_stock('an inlined function keeps the search_path that it was planned with',
    cursor('SET LOCAL search_path = even, public', 'is_mine(id)', 'SET LOCAL search_path = odd, public'));
first_call_as_on_stock('... and the time zone',
    cursor('SET LOCAL TimeZone = UTC', q{is_early(at + interval '0')}, q{SET LOCAL TimeZone = 'Asia/Tokyo'}));
$wire->value(q{SELECT pg_margin_reset(); SET TimeZone = UTC});
my $early = q{PREPARE early(int) AS SELECT id FROM notes WHERE team = $1 AND is_early(at + interval '0') ORDER BY id DESC LIMIT 3;};
as_on_stock($wire, "... also in a generic plan's place",
    "SET TimeZone = UTC; $early" . 'EXECUTE early(1);' x 12 . q{SET TimeZone = 'Asia/Tokyo'; EXECUTE early(1); DEALLOCATE early; RESET TimeZone});
first_call_as_on_stock('without such a function, other settings change nothing',
    cursor('SET LOCAL TimeZone = UTC', 'true', q{SET LOCAL TimeZone = 'Asia/Tokyo'}));
is rescues($wire), 1, '... and the cursor is rescued';
first_call_as_on_stock('a cursor goes on locking rows when its transaction turns read-only',
    cursor('', 'true', 'SET TRANSACTION READ ONLY', 'FOR UPDATE'));
is rescues($wire), 1, '... with the plan that took over';

my $as_app = 'BEGIN; SET LOCAL ROLE app; SELECT open_newest(); FETCH ALL c; ROLLBACK';
learn($as_app, 40);
$other->value(q{UPDATE notes SET amount = 'n/a' WHERE id = 5});
as_on_stock($wire, "the default plan answers for a definer's cursor, whoever fetches", $as_app);

# ---- A run after its trial ----

# Stock walks the index and stops at id 10. A sequential scan finds that first, if it starts at the first block and alone.
$node->safe_psql('postgres', <<'END');
CREATE TABLE events (id int, batch int, place int, code text, pad text) WITH (autovacuum_enabled = off);
INSERT INTO events SELECT g, g, g, '1', repeat('.', 80) FROM generate_series(1, 300000) g;
ANALYZE events;
TRUNCATE events;
INSERT INTO events
SELECT g, 0, CASE WHEN g = 10 THEN 900000 WHEN g > 200000 THEN 1000000 + g ELSE (g::bigint * 7919) % 200000 END,
       CASE WHEN g = 10 THEN '42' WHEN g > 200000 THEN 'n/a' ELSE '1' END, repeat('.', 80)
FROM generate_series(1, 300000) g;
CREATE INDEX ON events (batch, place);
CREATE FUNCTION wanted() RETURNS int STABLE PARALLEL SAFE LANGUAGE plpgsql AS 'BEGIN RETURN 42; END';
CREATE TABLE found (id int);
END

first_call_as_on_stock('a plan that won without workers takes over without them',
    'SELECT id FROM events WHERE batch = 0 AND code::int = (SELECT wanted()) LIMIT 1');
is rescues($wire), 1, '... in a rescue';

sub leave_a_scan_at {
    return $other->value("SET pg_margin.mode = off; SET max_parallel_workers_per_gather = 0; SELECT FROM events WHERE id = $_[0] LIMIT 1");
}
my $insert = 'INSERT INTO found SELECT id FROM events WHERE batch = 0 AND code::int = 42 LIMIT 1 RETURNING id';
leave_a_scan_at(250000);
first_call_as_on_stock('... and at the block where its trial began', $insert);
is rescues($wire), 1, '... in a rescue';
learn($insert, 5);
leave_a_scan_at(250000);
as_on_stock($wire, '... as does a verdict after its rehearsal', $insert);

# ---- A row that changes under a write ----

$node->safe_psql('postgres', <<'END');
CREATE TABLE traits (id int, kind text, value text, seen int) WITH (autovacuum_enabled = off);
INSERT INTO traits SELECT g % 2000, 'k' || g, '1', 0 FROM generate_series(1, 100000) g;
CREATE INDEX ON traits (lower(trim(kind || '')));
CREATE INDEX ON traits (id);
ANALYZE traits;
TRUNCATE traits;
INSERT INTO traits SELECT g, 'Number', '1', 0 FROM generate_series(1, 100000) g;
END
my $of_number = q{WHERE lower(trim(kind || '')) = 'number' AND value::int > 0 AND id = 7};
for my $statement ("UPDATE traits SET seen = 1 $of_number", "SELECT id FROM traits $of_number FOR UPDATE") {
    $wire->value('SELECT pg_margin_reset();' . RACE_ALL);
    $wire->value($statement) for 1 .. 4;
    $wire->value('RESET ALL');
    is $wire->value('SELECT state FROM pg_margin_verdicts'), 'proposed',
      'a plan that would test a changed row before its guard needs a pin: ' . substr $statement, 0, 6;
}

# ---- The default plan that is kept beside a cached one ----

$node->safe_psql('postgres', <<'END');
CREATE TABLE sales (day int, id int, kind int) PARTITION BY LIST (day);
SELECT format('CREATE TABLE sales_%s PARTITION OF sales FOR VALUES IN (%1$s)', day) FROM generate_series(1, 3) day \gexec
INSERT INTO sales SELECT CASE WHEN g <= 20 THEN 1 ELSE 2 + g % 2 END, g, g % 10 FROM generate_series(1, 300000) g;
CREATE INDEX sales_2_kind ON sales_2 (kind);
ANALYZE sales;
END
$wire->value('SET pg_margin.learning_share = -1; PREPARE pairs AS WITH s AS (SELECT * FROM sales WHERE kind = 3) '
      . 'SELECT count(*) FROM s a JOIN s b USING (id) WHERE a.day = 1 AND b.day = 1');
learn('EXECUTE pairs');
my $serializable = 'BEGIN ISOLATION LEVEL SERIALIZABLE; EXECUTE pairs;';
like $wire->value("$serializable SELECT string_agg(DISTINCT relation::regclass::text, ' ') FROM pg_locks "
      . q{WHERE pid = pg_backend_pid() AND mode = 'AccessShareLock'}), qr/sales_2 .*sales_3/,
  'it locks the partitions that only the default plan reads';
$wire->value('COMMIT');
$other->value('DROP INDEX sales_2_kind');
as_on_stock($wire, '... and is made again when they change', "$serializable COMMIT");

log_is_clean($node);
done_testing;
