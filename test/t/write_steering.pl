# Writes, locking reads and foreign-key checks get the plan that their reading part wins with.
use strict;
use warnings;

use Operator qw(error_of);
use Test::More;
use Traffic;

my $node = start_traffic_node('writes');
sub sql { return $node->safe_psql('postgres', shift) }

my $slow = newest_notes();
sql(<<'END');
CREATE TABLE copies (id int, at timestamptz DEFAULT clock_timestamp(), number serial);
CREATE TABLE teams (team int, id int);
END

sub is_cured {
    my ($name, $setup, @scripts) = @_;
    forget($node);
    my @stock = on_stock($node, $setup, @scripts);
    my @calls = calls($node, $setup, @scripts);
    is answers(@calls), answers(@stock), "$name has stock's results";
    cmp_ok pages(@calls[ 2 .. $#calls ]), '<', pages(@stock[ 2 .. $#stock ]) / 5, '... in a fifth of the time from its third call';
    is scalar(grep { $calls[$_]{pages} > 2 * $stock[$_]{pages} + 5 / PAGE_MS } 0 .. $#calls), 0, '... and is never slow';
    return rescued(@calls);
}

like is_cured($_->[0], '', ($_->[1]) x 5), qr/^10000$/, '... after one rescue' for (
    [ 'SKIP LOCKED',       "$slow FOR UPDATE SKIP LOCKED" ],
    [ 'NOWAIT',            "$slow FOR SHARE NOWAIT" ],
    [ 'UPDATE',            "UPDATE notes SET team = team WHERE id IN ($slow) RETURNING team" ],
    [ 'DELETE',            "INSERT INTO teams VALUES (1, 9990); DELETE FROM teams WHERE id IN ($slow) RETURNING id" ],
    [ 'INSERT ... SELECT', "INSERT INTO copies $slow RETURNING id" ],
    [ 'MERGE',             "MERGE INTO teams USING ($slow) n ON false WHEN NOT MATCHED THEN INSERT VALUES (1, n.id)" ],
    [ 'a modifying CTE',   "WITH made AS (INSERT INTO copies $slow RETURNING id) SELECT sum(id) FROM made" ],
    [ 'a volatile result', $slow =~ s/SELECT id/SELECT id, clock_timestamp() > '2000-01-01'/r ]);
is is_cured('a CTE that nothing reads', '', ("WITH made AS (INSERT INTO copies $slow) SELECT 1") x 5), '00000', '... by a race';
like sql('SELECT difference FROM pg_margin_verdicts'), qr/instead of index notes_pkey/, '... and its difference names the scan';

sql('ALTER SEQUENCE copies_number_seq RESTART');
forget($node);
calls($node, '', ("INSERT INTO copies $slow") x 4);
is sql('SELECT last_value FROM copies_number_seq'), 20, 'trials and rescues take no value from a sequence';

# The first row is locked at once, and the rest are a long way off.
my $one_new_note = new_notes(1);
is is_cured('a plan that crawls after its first lock', $one_new_note, map { newest_notes("1 AND id <> -$_") . ' FOR UPDATE' } 1 .. 6),
  '000000', '... with no rescue, though its constants never repeat';
like sql('SELECT not_rescued FROM pg_margin_status'), qr/had_effect/, '... as not_rescued says';

my $locking = "$slow FOR UPDATE";
forget($node);
my ($stock) = on_stock($node, '', $locking);
calls($node, 'SET pg_margin.steer_writes = off', ($locking) x 4);
is status($node, 'trials, rescues'), '0|0', 'steer_writes = off tries nothing';
is sql('SELECT reason FROM pg_margin_violations'), 'the statement locks rows', '... and the view says why';
my @calls = calls($node, "PREPARE q AS $locking", ('EXECUTE q') x 4, 'SET pg_margin.steer_writes = off; EXECUTE q');
cmp_ok $calls[3]{pages}, '<', $stock->{pages} / 5, 'with it on again, the statement is raced';
cmp_ok $calls[4]{own}, '>', 0.9 * $stock->{own}, '... and turning it off reaches a cached plan';

# The operator's functions.
my $update = "UPDATE notes SET team = team WHERE id IN ($slow)";
is sql("BEGIN READ ONLY; SELECT difference ~ 'notes_pkey' FROM pg_margin_explain('$update', true) WHERE NOT cut_off ORDER BY ms LIMIT 1;"
      . 'SELECT pg_current_xact_id_if_assigned() IS NULL'), "t\nt", 'pg_margin_explain times a write without a transaction id';
sql('CREATE ROLE reader; GRANT SELECT ON notes TO reader');
like error_of($node, "SET ROLE reader; SELECT FROM pg_margin_explain('$update', true)"), qr/42501/, '... if the role may run it';

forget($node);
calls($node, 'SET pg_margin.mode = observe', ($update) x 2);
is sql('SELECT outcome FROM pg_margin_review()'), 'measured', 'a review takes a write';
is sql('SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts'), 1, '... and its winner can be pinned';
my $export = sql('SELECT pg_margin_export()');
sql('SELECT pg_margin_release(queryid) FROM pg_margin_verdicts');
forget($node);
is sql("SELECT imported FROM pg_margin_import(\$\$$export\$\$)"), 't', '... exported and imported';
sql('SELECT pg_margin_release(queryid) FROM pg_margin_verdicts');

forget($node);
calls($node, 'SET pg_margin.trial_runner = background', $update);
worker_catches_up($node) or die 'the worker is stuck';
is sql('SELECT state FROM pg_margin_verdicts'), 'probation', 'the worker takes a write';

# Without statistics, an index on a part of the key ties with the primary key.
sql(<<'END');
CREATE TABLE invoices (batch int, book text, number text, issue int, payer int, PRIMARY KEY (batch, book, number, issue));
CREATE INDEX invoices_payer ON invoices (batch, book, payer);
CREATE TABLE lines (batch int, book text, number text, issue int,
                    FOREIGN KEY (batch, book, number, issue) REFERENCES invoices ON DELETE CASCADE);
INSERT INTO invoices SELECT 1, 'sales', lpad(g::text, 20, '0'), 1, g % 3000 FROM generate_series(1, 20000) AS g;
END
my @inserts = map { "INSERT INTO lines SELECT 1, 'sales', lpad((g * 397 + $_)::text, 20, '0'), 1 FROM generate_series(1, 50) AS g" } 1 .. 4;
is_cured('a foreign-key check', '', @inserts);
like sql('SELECT DISTINCT query, difference FROM pg_margin_verdicts'), qr/FOR KEY SHARE OF x\|index invoices_pkey instead of invoices_payer/,
  '... which the view shows';
like error_of($node, "$inserts[0]; INSERT INTO lines VALUES (1, 'sales', 'none', 1)"), qr/23503/, '... and which still refuses an orphan';
forget($node);
is error_of($node, "SET pg_margin.mode = observe; SET pg_margin.min_cost = 0; SET pg_margin.on_violation = error; $inserts[1]"), '',
  'on_violation raises nothing inside one';
is sql(q{SELECT DISTINCT outcome FROM pg_margin_violations WHERE query ~ 'KEY SHARE'}), 'undecided', '... though it is a refusal';

sql('CREATE TABLE owners (id int PRIMARY KEY); CREATE TABLE pets (owner int REFERENCES owners); INSERT INTO owners VALUES (0); ANALYZE owners');
my $grow = 'INSERT INTO pets SELECT 0 FROM generate_series(1, 10); INSERT INTO owners SELECT generate_series(1, 30000)';
is is_cured('a check that was planned for a tiny parent', $grow, ('INSERT INTO pets SELECT generate_series(29901, 30000)') x 3), '000',
  '... as it is planned again';

# What no trial can show.
sql(<<'END');
CREATE TABLE cards (list int, place int, UNIQUE (list, place));

CREATE TABLE jobs (id int PRIMARY KEY, taken boolean DEFAULT false);
INSERT INTO cards SELECT g % 10, 1000 - g / 10 FROM generate_series(0, 9999) AS g;
INSERT INTO jobs SELECT generate_series(1, 100);
ANALYZE cards, jobs;
END


forget($node);
sql('SET pg_margin.fallback = io; SET pg_margin.min_cost = 0; SET pg_margin.error_bound = 1; SET pg_margin.learning_share = -1;'
      . 'EXPLAIN UPDATE cards SET place = place - 1 WHERE list < 4');
is sql('SELECT outcome, state FROM pg_margin_violations'), 'undecided|', 'fallback = io steers no write into another order';
like error_of($node, q{SELECT FROM pg_margin_explain('UPDATE jobs SET taken = true FROM cards, LATERAL (SELECT id FROM jobs AS free
    WHERE id > list LIMIT 1 FOR UPDATE SKIP LOCKED) AS n WHERE jobs.id = n.id', true)}), qr/locking subquery more than once/,
  'a write with a lateral locking subquery is left alone';

my $dequeue = 'UPDATE jobs SET taken = true WHERE id < 50 AND id IN '
  . '(SELECT id FROM jobs AS free WHERE NOT taken ORDER BY id LIMIT 5 FOR UPDATE SKIP LOCKED)';
my @hints = split /\n/, sql("SELECT DISTINCT hint FROM pg_margin_explain('$dequeue')");
cmp_ok scalar @hints, '>', 5, 'a dequeue has many plans';
is_deeply [ map { sql("SELECT FROM pg_margin_force('$dequeue', '$_') \\g /dev/null\n"
              . "BEGIN; $dequeue; SELECT count(*) FROM jobs WHERE taken; ROLLBACK") } @hints ],
  [ (5) x @hints ], '... and each takes five jobs';

sql(<<'END');
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'out of order'; END $$;
CREATE TRIGGER refuse BEFORE INSERT ON teams FOR EACH ROW WHEN (current_setting('test.refuses', true) = 'on') EXECUTE FUNCTION refuse();
END
my $insert = "INSERT INTO teams (id) $slow";
for my $calls_before (0, 3) {
    forget($node);
    calls($node, '', ($insert) x $calls_before);
    error_of($node, "SET test.refuses = on; $insert");
    is sql(q{SELECT state FROM pg_margin_verdicts WHERE query ~ 'teams'}), 'suspended', "a failed write suspends its verdict after $calls_before calls";
}

done_testing();
