# A chosen plan raises no error, meets no limit and waits for no lock that stock's would not.
use strict;
use warnings;

use MarginFaults qw(log_is_clean RACE_ALL);
use PostgreSQL::Test::Utils;
use Test::More;
use Unnoticed;

my $node = start_resolving_node('errors');
my ($wire, $other) = map { Wire->new($node) } 1, 2;

# Stock looks up the readings of each numeric sensor, and the winner reads and casts them all.
$node->safe_psql('postgres', <<'END');
CREATE TABLE sensors (id int, is_numeric int) WITH (autovacuum_enabled = off);
CREATE TABLE readings (sensor int, value text) WITH (autovacuum_enabled = off);
CREATE TABLE alarms (sensor int);
INSERT INTO sensors SELECT g, 0 FROM generate_series(1, 500) g;
INSERT INTO readings SELECT 1 + g % 250, g % 97 FROM generate_series(1, 50000) g;
CREATE INDEX ON readings (sensor);
ANALYZE sensors, readings;
UPDATE sensors SET is_numeric = 1 WHERE id <= 250;
END
my $HIGH = 'FROM sensors s JOIN readings r ON r.sensor = s.id WHERE is_numeric = 1 AND value::int > 40';
$wire->value(<<"END");
PREPARE high AS SELECT count(*) $HIGH;
CREATE FUNCTION high() RETURNS bigint LANGUAGE plpgsql AS 'DECLARE n bigint; BEGIN SELECT count(*) INTO n $HIGH; RETURN n; END';
CREATE FUNCTION high_rows() RETURNS SETOF int LANGUAGE sql AS 'SELECT sensor $HIGH';
END

sub learn {
    my $statement = shift;
    $wire->value('SELECT pg_margin_reset()');
    $wire->value("BEGIN; $statement; ROLLBACK") for 1 .. 12;
    return steered_calls($wire) || die "no plan was chosen for $statement";
}

sub with_bad_reading {
    my $test = shift;
    $other->value(q{INSERT INTO readings VALUES (400, 'offline')});
    $test->();
    return $other->value(q{DELETE FROM readings WHERE sensor = 400});
}

my %shapes = (
    'a count'              => "SELECT count(*) $HIGH",
    'a prepared statement' => 'EXECUTE high',
    'PL/pgSQL'             => 'SELECT high()',
    'an SQL function'      => 'SELECT sum(sensor) FROM high_rows() sensor',
    'an INSERT'            => "INSERT INTO alarms SELECT sensor $HIGH");
for my $name (sort keys %shapes) {
    learn($shapes{$name});
    with_bad_reading(sub { as_on_stock($wire, "$name meets no row that stock's plan passes over", ($shapes{$name}) x 2) });
}

# No rehearsal would come to these subqueries.
$wire->value('CREATE TABLE totals (id int PRIMARY KEY, total bigint); INSERT INTO totals VALUES (1, 0)');
my $total = "(SELECT count(*) $HIGH)";
my %late  = (
    RETURNING     => "UPDATE totals SET total = 0 RETURNING $total",
    'ON CONFLICT' => "INSERT INTO totals SELECT id FROM totals ON CONFLICT (id) DO UPDATE SET total = $total",
    MERGE         => "MERGE INTO totals USING (SELECT 1) one (id) ON totals.id = one.id WHEN MATCHED THEN UPDATE SET total = $total",
    WITH          => "WITH written AS (UPDATE totals SET total = 0 RETURNING id) SELECT $total FROM written WHERE id > 0");
for my $name (sort keys %late) {
    $wire->value('SELECT pg_margin_reset();' . RACE_ALL);
    $wire->value($late{$name}) for 1 .. 4;
    $wire->value('RESET ALL');
    with_bad_reading(sub { as_on_stock($wire, "nor does a subquery in $name", ($late{$name}) x 2) });
}

learn("SELECT sensor, value $HIGH");
with_bad_reading(sub {
    my @replies = map { join "\n", sort split /\n/ } $wire->simple("SELECT sensor, value $HIGH"), on_stock($wire, "SELECT sensor, value $HIGH");
    ok($replies[0] eq $replies[1], 'no row is sent twice, or lost, when the winner fails after thousands');
});

learn($shapes{'a count'});
with_bad_reading(sub {
    $wire->value($shapes{'a count'} . '; BEGIN');
    is($wire->value('SELECT pg_current_xact_id_if_assigned()'), 'NULL', 'the fall back takes no transaction id');
    $wire->value('COMMIT');
    is($wire->value('SELECT reason FROM pg_margin_verdicts'), 'an execution raised an error', '... and ends the verdict');
});
unlike(slurp_file($node->logfile), qr/ERROR|FATAL/, '... and nothing is logged');

learn($shapes{'a count'});
$other->value(q{INSERT INTO readings VALUES (7, 'offline')});
as_on_stock($wire, 'an error that stock raises is raised', $shapes{'a count'});
$other->value(q{DELETE FROM readings WHERE value = 'offline'});

# These results are too large to be held back unless something in them may fail.
$wire->value(q{ALTER TABLE readings ADD most int DEFAULT 1, ADD day date, ADD facts jsonb DEFAULT '{"ok": 1}'; ANALYZE readings});
my %hidden = (
    'a constant that is parsed late' => q{CASE WHEN most < 0 THEN day > to_date('never', 'YYYY') ELSE true END},
    "the clock's arithmetic"         => q{CASE WHEN most < 0 THEN day > now() - interval '10000 years' ELSE true END},
    'a LIMIT from a column'          => 'CASE WHEN most <> 1 THEN EXISTS (SELECT FROM totals LIMIT most) ELSE true END',
    'a JSON path'                    => q{facts @? '$ ? (@.ok == 1 || @.at.datetime() < "2020-01-01 00:00:00+00".datetime())'});
for my $name (sort keys %hidden) {
    my $statement = "SELECT sensor FROM sensors s JOIN readings r ON r.sensor = s.id WHERE is_numeric = 1 AND $hidden{$name}";
    $wire->value('SET work_mem = 256; SET enable_memoize = off;' . RACE_ALL);
    learn($statement);
    $other->value(q{INSERT INTO readings VALUES (400, '0', -1, NULL, '{"at": "2019-01-01"}')});
    like($wire->simple($statement), qr/^tag SELECT 50000\z/m, "nor does $name fail on such a row");
    $other->value('DELETE FROM readings WHERE sensor = 400');
    $wire->value('RESET ALL');
}

# The planner drops a condition that its index implies.
$wire->value(<<'END');
CREATE FUNCTION is_live(int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql COST 0.01 AS 'BEGIN RETURN $1 > 0; END';
CREATE FUNCTION is_open(int) RETURNS boolean IMMUTABLE RETURN is_live($1);
CREATE TABLE tickets (id int, queue int, level int) WITH (autovacuum_enabled = off);
INSERT INTO tickets SELECT g, CASE WHEN g <= 10 THEN 0 ELSE 1 + g % 3 END, 1 FROM generate_series(1, 50000) g;
CREATE INDEX ON tickets (id) WHERE is_live(level);
CREATE INDEX ON tickets (queue);
ANALYZE tickets;
CREATE ROLE agent;
GRANT SELECT ON tickets TO agent;
END
my $as_agent = 'SET LOCAL ROLE agent; SELECT id FROM tickets WHERE is_open(level) AND queue = (SELECT 0) ORDER BY id DESC LIMIT 5';
learn($as_agent);
$wire->value('REVOKE EXECUTE ON FUNCTION is_live FROM PUBLIC');
like($wire->simple($as_agent), qr/^tag SELECT 5\z/m, "a winner needs no privilege that stock's plan does without");

# ---- Limits ----

# Authors 1 to 9 have a few old notes, which are best sorted. Author 20 has the newest, long ones.
$node->safe_psql('postgres', <<'END');
CREATE TABLE notes (id int PRIMARY KEY, author int, rank int, body text) WITH (autovacuum_enabled = off);
INSERT INTO notes
SELECT g, CASE WHEN g <= 45 THEN 1 + g % 9 WHEN g > 97000 THEN 20 ELSE 10 + g % 4 END, g,
       repeat('.', CASE WHEN g > 97000 THEN 900 ELSE 1 END)
FROM generate_series(1, 100000) g;
CREATE INDEX notes_author ON notes (author);
CREATE INDEX notes_rank ON notes (rank);
VACUUM ANALYZE notes;
END

sub newest { return "SELECT count(body) FROM (SELECT body FROM notes WHERE author = (SELECT $_[0]) ORDER BY id DESC LIMIT 200) page" }

$wire->value(q{SELECT pg_margin_reset(); SET work_mem = '64kB'; SET temp_file_limit = '64kB'});
as_on_stock($wire, 'a lent plan that sorts does not pass temp_file_limit', map { newest($_) } 1 .. 6, 20, 20);
cmp_ok(rescues($wire), '>', 0, '... though it has won');

$wire->value(<<'END');
CREATE FUNCTION long_notes() RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN RETURN QUERY SELECT repeat(body, 100000) FROM (SELECT body FROM notes WHERE author = (SELECT 1) ORDER BY id DESC LIMIT 200) page; END $$;
SELECT pg_margin_reset(); SET temp_file_limit = '700kB';
END
my $long_notes = 'SELECT count(*) FROM long_notes()';
as_on_stock($wire, "a rescue's rows are not on disk twice", $long_notes);
cmp_ok(rescues($wire), '>', 0, '... though it answers');
$wire->value('RESET temp_file_limit');
learn($long_notes);
my $steered = steered_calls($wire);
$wire->value("SET temp_file_limit = '1GB'; $long_notes; $long_notes");
is(steered_calls($wire), $steered + 2, 'a limit that is far off does not end a verdict');
$wire->value(q{SET temp_file_limit = '700kB'});
as_on_stock($wire, "... and near one its rows are not on disk twice", $long_notes);
$wire->value('RESET work_mem; RESET temp_file_limit');

my $expanded = 'DECLARE c NO SCROLL CURSOR FOR SELECT information_schema._pg_expandarray(ARRAY[1, 2, 3]), id'
  . ' FROM (SELECT id FROM notes WHERE author = (SELECT count(*)) ORDER BY id DESC LIMIT 2) page; FETCH 2 c; FETCH 10 c';
learn($expanded);
as_on_stock($wire, 'a function in SQL goes on from one fetch to the next', "BEGIN; $expanded; COMMIT");

$wire->value(<<'END');
CREATE TABLE loans (id int, member int, due int) WITH (autovacuum_enabled = off);
INSERT INTO loans SELECT g, 60001 - g FROM generate_series(1, 60000) g;
CREATE INDEX ON loans (due); CREATE INDEX ON loans (member);
ANALYZE loans;
UPDATE loans SET due = id;
SELECT pg_margin_reset(); SET app.since = 0; SET app.member = 9;
PREPARE by_setting AS
SELECT id FROM loans WHERE due > current_setting('app.since')::int AND member BETWEEN 1 AND current_setting('app.member')::int;
END
my $by_setting = 'EXECUTE by_setting';
$wire->value($by_setting) for 1 .. 8;
cmp_ok(steered_calls($wire), '>', 0, 'a winner takes its key from a setting');
$wire->value(q{SET app.since = 100000; SET app.member = ''});
is($wire->simple($by_setting), "columns 1\ntag SELECT 0", "... and fails only if stock's plan comes to read that");

# ---- Locks ----

$wire->value(q{SELECT pg_margin_reset(); SET lock_timeout = '1s'; PREPARE newest AS } . newest(1));
my $answer = $wire->simple('EXECUTE newest');
for my $index (qw(notes_rank notes_author)) {
    $other->value("BEGIN; REINDEX INDEX $index");
    is($wire->simple('EXECUTE newest'), $answer, "a prepared statement does not wait for $index, which stock's plan does not use");
    $other->value('ROLLBACK');
    $wire->simple('EXECUTE newest') for 1 .. 3;
    cmp_ok(pages_of($wire, 'EXECUTE newest'), '<', 50, '... and then has its winner');
}

# ---- A trial's timer, and memory ----

$wire->value(<<'END');
CREATE FUNCTION careful(int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1 .. 300 LOOP
        BEGIN PERFORM; EXCEPTION WHEN division_by_zero THEN END;
    END LOOP;
    RETURN true;
END $$;
SET pg_margin.debug_page_time = 0; SET client_min_messages = debug5;
END
my @replies = map { $wire->simple('SELECT count(*) FROM notes WHERE id <= 9 AND rank <= 9 AND author < 10 AND careful(id)') } 1 .. 20;
$wire->value('RESET client_min_messages; RESET pg_margin.debug_page_time');
is(scalar grep({ /^row 9$/m && !/^error/m } @replies), 20, "under debug5, a trial's timer cancels no statement");

$wire->value(<<'END');
CREATE FUNCTION growth() RETURNS bigint LANGUAGE plpgsql SET pg_margin.debug_rescue_at = 1 AS $$
DECLARE
    used bigint[];
    token uuid;
    began timestamptz;
BEGIN
    FOR turn IN 1 .. 300 LOOP
        token := gen_random_uuid();
        began := clock_timestamp();
        PERFORM count(*) FROM notes WHERE rank < 9 AND id < 9 AND author <> turn;
        IF turn % 100 = 0 THEN
            used := used || (SELECT sum(used_bytes)::bigint FROM pg_backend_memory_contexts);
        END IF;
    END LOOP;
    RETURN used[3] - used[2];
END $$;
SELECT pg_margin_reset();
END
cmp_ok($wire->value('SELECT growth()'), '<', 20_000, 'a hundred rescues in a loop keep no memory');
cmp_ok(rescues($wire), '>', 250, '... and there were that many');

log_is_clean($node);
done_testing;
