# Which calls a pin is for, beside other pins and controls, and that learning cannot change it.
use strict;
use warnings;

use MarginTest;
use Mirror qw(dump_of restore);
use Operator;
use Test::More;
use Wire;

my $node = start_node('scope', 'pg_margin.mode = resolve', 'pg_margin.trial_budget = 0', 'pg_margin.max_classes = 20',
    "shared_preload_libraries = 'pg_margin, pg_stat_statements'");
sub sql { return $node->safe_psql('postgres', shift) }

# Shelves from 9001 are rare and late, and the planner walks the primary key for them.
sql(<<'SQL');
CREATE TABLE boxes (id int PRIMARY KEY, shelf int NOT NULL, weight int) WITH (autovacuum_enabled = off);
INSERT INTO boxes SELECT n, CASE WHEN n > 99982 THEN 9001 + n % 9 ELSE n % 50 END, n % 7 FROM generate_series(1, 100000) AS n;
CREATE INDEX boxes_shelf ON boxes (shelf);
ALTER TABLE boxes ALTER shelf SET STATISTICS 1;
VACUUM ANALYZE boxes;
UPDATE pg_statistic SET stadistinct = 50, stakind1 = 0, stakind2 = 0, stakind3 = 0
WHERE starelid = 'boxes'::regclass AND staattnum = 2;
CREATE EXTENSION pg_stat_statements;
CREATE ROLE app;
GRANT SELECT ON boxes TO app;
SQL

my %hints = (Seq => 'SeqScan(boxes)', Bitmap => 'BitmapScan(boxes boxes_shelf)');
my $pins  = q{FROM pg_margin_verdicts WHERE state = 'pinned'};

sub on      { return "SELECT * FROM boxes WHERE shelf = $_[0] ORDER BY id LIMIT 5" }
sub on_list { return "SELECT * FROM boxes WHERE shelf IN (@{[ join ', ', @_ ]}) ORDER BY id LIMIT 5" }
sub below   { return "SELECT sum(weight) FROM boxes WHERE id < $_[0]" }
sub scan_of { return (plan_of($node, @_) =~ /(Seq|Bitmap|Index)(?: Heap)? Scan/)[0] }
sub scans   { return join ' ', map { scan_of($_) } @_ }
sub id      { return sql('SELECT DISTINCT queryid FROM pg_margin_variants()') }

sub force {
    my ($query, $scan, $any_constants, $before) = @_;
    return sql(($before // '') . "SELECT pg_margin_force(\$q\$$query\$q\$, '$hints{$scan}', $any_constants)");
}

sub start_over {
    return sql('SELECT pg_margin_release(queryid) FROM (SELECT queryid FROM pg_margin_verdicts UNION '
          . 'SELECT queryid FROM pg_margin_controls) AS ids; SELECT pg_margin_reset()');
}
sub memory { return "SET work_mem = '$_[0]MB';" }

for my $setting ('', memory(9)) {
    force(on(9001), 'Bitmap', 'true');
    force(on(9001), 'Seq', 'false', $setting);
    is scans(on(9001), on(7)), 'Seq Bitmap', "a force for the constants of a pin for any leaves it the others $setting";
    $node->restart;
    is scans(on(9001), on(7)), 'Seq Bitmap', '... also after a restart';
    start_over();
}

force(on(9001), 'Bitmap', 'true');
force(on(9001), 'Seq', 'false');
my $with_exception = sql('SELECT pg_margin_export()');
start_over();
sql("SELECT pg_margin_import(\$json\$$with_exception\$json\$)");
is scans(on(9001), on(7)), 'Seq Bitmap', '... and after an import';
start_over();

sql('SET pg_margin.min_cost = 0; SET pg_margin.mode = observe;' . on(9001));
sql("SELECT pg_margin_review(@{[ id() ]}); SELECT pg_margin_pin(@{[ id() ]}, any_constants => true)");
force(on(9001), 'Seq', 'false');
sql("SELECT pg_margin_release(@{[ id() ]})");
is sql('SELECT count(*) FROM pg_margin_verdicts'), 0, 'a pin that has lost its constants leaves no verdict';
start_over();

sql('SET pg_margin.min_cost = 0;' . join '', map { below($_) . ';' } (90000) x 4);
sql('SELECT pg_margin_freeze()');
my $wire = Wire->new($node);
$wire->value('BEGIN; PREPARE few AS ' . below(50) . '; EXECUTE few');
sql("SELECT pg_margin_release(@{[ id() ]})");
$wire->value('EXECUTE few; COMMIT');
is sql('SELECT pg_margin_sync(); SELECT count(*) FROM pg_margin_mirror'), "0\n0", 'a call that outlasts a release does not bring the pin back';
start_over();

my $followed = force(on_list(9001, 9002), 'Bitmap', 'true');
sql(on_list(9001 .. 9003) . ';' . on_list(9001 .. 9004) . "; SELECT pg_margin_exclude($followed), pg_margin_sync(); CREATE DATABASE restored");
my $controls = 'SELECT count(*) FROM pg_margin_controls JOIN pg_database ON oid = dbid WHERE datname = current_database()';
restore($node, 'restored', dump_of($node));
is $node->safe_psql('restored', "SELECT pg_margin_sync(); $controls"), "0\n" . sql($controls), 'a restore keeps each id that an exclusion covers';
is $node->safe_psql('restored', q{SELECT pg_margin_release(queryid) > 0 FROM pg_margin_mirror WHERE query !~ '9003|\$3|\?, \?, \?' LIMIT 1;} . $controls), "t\n0",
  '... and one release lifts them all';
sql('DROP DATABASE restored');
start_over();

force(on(9001), 'Bitmap', 'false');
force(on(9001), 'Seq', 'false', memory(9));
is scans(on(9001)) . sql("SELECT count(*) $pins"), 'Seq1', 'a force replaces the pin on its constants under other settings';
start_over();

force(on(9000 + $_), 'Bitmap', 'false', memory(10 + $_)) for 1 .. 10;
is scans(map { on(9000 + $_) } 1 .. 10), join(' ', ('Bitmap') x 10), 'pins hold under other settings, however many they have';
force(on(7), 'Seq', 'true');
is sql("SELECT count(*) $pins"), 1, 'at the limit, one pin can still replace them all';
force(on(9000 + $_), 'Bitmap', 'false') for 1 .. 9;
like error_of($node, "SELECT pg_margin_force(\$q\$@{[ on(7) ]}\$q\$, '$hints{Bitmap}', false)"), qr/too many pins/,
  '... but none is split in two';
start_over();

sql(memory(9) . 'SET pg_margin.min_cost = 0;' . on(9001));
force(on(9001), 'Bitmap', 'false');
sql('SELECT pg_margin_freeze()');
is scan_of(on(9001), memory(9)), 'Bitmap', 'a freeze keeps the pin that a call follows';
is sql("SELECT reason $pins"), 'an operator forced it', '... as it is';
start_over();

force(on_list(9001 .. 9003), 'Seq', 'false');
force(on_list(9001, 9002), 'Bitmap', 'true');
is scans(on_list(9001 .. 9003), on_list(9004 .. 9007)), 'Bitmap Bitmap', 'a force for any constants replaces the pins of other lengths';
start_over();

force(on_list(9001, 9002), 'Seq', 'true');
force(on_list(9001 .. 9003), 'Bitmap', 'false');
is scans(on_list(9001 .. 9003), on_list(9004 .. 9006)), 'Bitmap Seq', '... and a later one for some constants is an exception';
start_over();

force(on_list(9001 .. 9003), 'Bitmap', 'false');
my $narrow = sql('SELECT pg_margin_export()');
start_over();
force(on_list(9001, 9002), 'Seq', 'true');
my $wide = sql('SELECT pg_margin_export()');
start_over();
sql("SELECT pg_margin_import(\$json\$$_\$json\$)") for $narrow, $wide;
is scans(on_list(9001 .. 9003), on_list(9004 .. 9006)), 'Bitmap Seq', '... as is an earlier one that stays';
start_over();

force(on(9001), 'Seq', 'true');
my $export = sql('SELECT pg_margin_export()');
start_over();
force(on(9002), 'Bitmap', 'true');
is sql("SELECT imported FROM pg_margin_import(\$json\$$export\$json\$)") . scans(on(7)), 'fBitmap',
  'an import does not replace the pin for any constants';
start_over();

sql('SET pg_margin.min_cost = 0; SET pg_margin.mode = observe;' . on(9001));
force(on(9001), 'Seq', 'false');
like sql("SELECT hint FROM pg_margin_review(@{[ id() ]})"), qr/boxes_shelf/, "a review of a pinned statement gives its winner's hint";
is scans(on(9001)), 'Seq', '... and changes no plan';
$node->restart;
is sql('SELECT string_agg(state, $$ $$ ORDER BY state) FROM pg_margin_verdicts'), 'pinned proposed', '... and both are saved';
is sql("SELECT pg_margin_pin(@{[ id() ]})") . sql('SELECT state FROM pg_margin_verdicts'), '1pinned', 'the proposal can be pinned';
isnt scans(on(9001)), 'Seq', '... in its place';
start_over();

sql('SET pg_margin.min_cost = 0; SET pg_margin.mode = observe;' . on(9001));
sql("SELECT pg_margin_review(@{[ id() ]}); SELECT pg_margin_pin(@{[ id() ]}, any_constants => true)");
$node->restart;
sql(on(7));
like sql("SELECT query $pins"), qr/= 7/, 'after a restart a pin for any constants takes any text';
sql(on(9001));
like sql("SELECT query $pins"), qr/= 9001/, '... until its own comes';
$node->restart;
sql(on(7) . "; SELECT pg_margin_release(@{[ id() ]})");
unlike sql('SELECT query FROM pg_margin_verdicts'), qr/= 7/, '... and leaves that of another call to no verdict';
start_over();

sql('SET pg_margin.min_cost = 0; SET pg_margin.mode = observe; SET ROLE app;' . on(9001));
my $id = id();
sql("SELECT pg_margin_reject($id); SELECT pg_margin_review($id)");
like error_of($node, "SELECT pg_margin_pin($id)"), qr/55000: .*rejected or excluded/, 'a rejected statement gets no pin';
sql("SELECT pg_margin_reject($id)");
is sql("SET ROLE app; SELECT pg_margin_release($id); SELECT state FROM pg_margin_verdicts"), "0\nrejected",
  'a role does not lift what was rejected for all';
start_over();

$id = force(on(9001), 'Bitmap', 'true');
sql('ALTER TABLE boxes ADD COLUMN color text');
my $new_id = queryid_of($node, on(9001));
sql(on(9001) . '; SELECT pg_margin_reset()');
like sql("SELECT pg_margin_why($new_id)"), qr/It is pinned/, 'a new query id leads to the pin that it follows, also after a reset';
sql("SELECT pg_margin_reject($id)");
is sql("SELECT count(*) FROM pg_margin_controls WHERE queryid IN ($id, $new_id)"), 2, 'a reject covers the ids that have followed the pin';
sql("SELECT pg_margin_release($id)");
is sql('SELECT count(*) FROM pg_margin_controls'), 0, '... as does its release';
start_over();

sql('SET pg_margin.min_cost = 0;' . join '', map { below($_) . ';' } (90000) x 4, 50, 50);
sql('SELECT pg_margin_freeze(); ANALYZE boxes; SELECT pg_margin_reset()');
my @both = (below(90001), below(60));
is scans(@both), 'Seq Index', 'a freeze keeps each plan that its statement needs through a reset';
sql(below(90000) . ';' . below(50));
$export = sql('SELECT pg_margin_export()');
start_over();
sql("SELECT pg_margin_import(\$json\$$export\$json\$)");
is scans(@both), 'Seq Index', '... and an import';
start_over();

sql('SET pg_margin.min_cost = 0;' . join '', map { below($_) . ';' } 5000, 5000, 5001);
sql('SELECT pg_margin_freeze(); UPDATE boxes SET id = -id WHERE id > 6000');
sql('VACUUM FULL ANALYZE boxes');
is scan_of(below(5003), 'SET pg_margin.mode = off;'), 'Seq', 'new statistics move the planner';
sql('SET pg_margin.min_cost = 0; SET pg_margin.mode = observe;' . below(5001) . ';' . below(-99990));
is scans(below(5003)), 'Index', '... and what a session in observe then learns does not loosen the freeze';

done_testing;
