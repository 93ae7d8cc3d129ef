# Views, saves and eviction take no more memory for a large store, and miss nothing in it.
use strict;
use warnings;

use MarginFaults qw(log_is_clean);
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $classes = 6000;
my $node    = start_node('large', "pg_margin.max_classes = $classes", "work_mem = '64kB'", "pg_margin.save_interval = '1h'");

sub sql { return $node->safe_psql('postgres', shift) }

# The digits of n choose the columns, so each n has a query id of its own.
sub statements {
    my ($first, $last, $length) = @_;
    my $padding = 'x' x ($length // 0);
    return 'SET pg_margin.mode = observe; SET pg_margin.min_cost = 0;' . RACE_NOW . join '',
      map { 'SELECT ' . s/(.)/c$1, /gr . "'$padding' FROM wide WHERE id < 0 AND c0 < 0;\n" } $first .. $last;
}

# The most that a new connection's address space grows by, which counts memory that is freed again.
sub is_flat {
    my ($work, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $size = q{SELECT substring(pg_read_file('/proc/self/status', 0, 4096, true) FROM 'VmPeak:\s*(\d+)');};
    my @lines = split /\n/, sql("$size $work; $size");
  SKIP: {
        skip 'memory is measured on Linux, without sanitizers', 1 if !$lines[0] || $ENV{SANITIZE};
        cmp_ok($lines[-1] - $lines[0], '<', 2048, $name);
    }
    return;
}

sql('CREATE TABLE wide AS SELECT id' . join('', map { ", id AS c$_" } 0 .. 9) . ' FROM generate_series(1, 100) AS id;'
      . 'CREATE INDEX ON wide (id); CREATE INDEX ON wide (c0); ANALYZE wide;'
      . 'CREATE ROLE clerk; GRANT SELECT ON wide TO clerk; GRANT SET ON PARAMETER pg_margin.learning_share TO clerk');
sql('SET ROLE clerk;' . statements(1, 100));
sql(statements(101, $classes - 100));

my $listed = 'SELECT count(*), count(DISTINCT class_id) FROM pg_margin_variants()';
my $held   = status($node, 'variants, classes');
is(status($node, "classes >= $classes - 100, evictions"), 't|0', 'the store is nearly full');
is(sql($listed), $held, 'a view has each variant once');

is_flat('SELECT count(*) FROM pg_margin_violations', 'a view takes little memory');
is_flat('SELECT pg_margin_export()',                 '... as does an export');
is_flat('SELECT pg_margin_sync()',                   '... and a save');

my $contents = 'SELECT sum(hashtext(concat(userid, queryid, outcome, calls))) FROM pg_margin_variants()';
my $saved    = sql($contents);
$node->stop('immediate');
$node->start;
is(sql($contents), $saved, 'the save has it all');

sql(statements($classes, 2 * $classes));
is(status($node, "classes BETWEEN $classes - 150 AND $classes"), 't', 'eviction takes a few classes at a time');
is(sql($listed), status($node, 'variants, classes'), '... with their variants');
is(sql(q{SELECT count(*) FROM pg_margin_variants() WHERE userid = 'clerk'::regrole}), 100, '... and spares a role that holds little');

sql('SELECT pg_margin_reset()');
is(status($node, 'classes, variants'), '0|0', 'a reset reaches every class');

sql('SELECT pg_margin_reset(queryid => n) FROM generate_series(1, 200) AS n');
is(sql(q{SELECT string_agg(queryid::text, ' ') FROM pg_margin_events WHERE event = 'reset'}),
    join(' ', 1 .. 200), 'events come once each and in order, over several batches');

$node->append_conf('postgresql.conf', "pg_margin.text_memory = '4MB'\npg_margin.max_classes = 20000");
$node->restart;
sql(statements(1, 7000, 500) . statements(0, 0, 6000));
cmp_ok(status($node, 'evictions'), '>', 0, 'texts fill their memory');
is(sql('SELECT count(*) FILTER (WHERE query IS NULL), max(length(query)) > 6000 FROM pg_margin_variants()'),
    '0|t', '... and eviction finds room for each, also of a new size');

# The least recent now lie scattered.
sql('SELECT pg_margin_reset(); SET pg_margin.min_duration = 0;'
      . statements(1, 1500, 2200) . join '', map { statements(($_ * 611 % 1500) x 2, 2200) } 1 .. 1500);
my $variants = status($node, 'variants');
sql(statements($_, $_, 30000 - 7000 * $_)) for 0 .. 2;
cmp_ok(status($node, 'variants'), '>', $variants - 210, 'long texts take no more victims than their bytes need, in whole batches');

sql('SELECT pg_margin_reset(); GRANT SELECT ON wide TO clerk');
my (undef, undef, $refusal) = $node->psql('postgres', 'SET ROLE clerk;' . statements(1, 30, 30000) . 'SELECT pg_margin_freeze()');
like($refusal, qr/the pins' texts are too long/, "a role's pins cannot take the others' memory");

# The pins lose their constants at the restart, and take the next calls'.
sql('SELECT pg_margin_reset();' . statements(1, 150) . 'SELECT pg_margin_freeze()');
$node->restart;
sql('SET ROLE clerk;' . statements(1000, 1099));
sql(statements(1, 150, 30000) =~ s/observe/resolve/r);
is(sql(q{SELECT count(*), count(query) FROM pg_margin_variants() WHERE userid = 'clerk'::regrole}), '100|100', 'nor can longer constants in later calls');
is(sql('SELECT count(*), count(query) FROM pg_margin_verdicts'), '150|150', '... and every pin keeps a text');
is(sql('SET ROLE clerk;' . statements(1100, 1100, 30000) . 'SELECT pg_margin_freeze()'), 101, '... and another role can still pin');

sql('SELECT pg_margin_release(queryid) FROM pg_margin_verdicts; SELECT pg_margin_reset(); SET ROLE clerk;' . statements(1, 20, 30000));
sql('SELECT pg_margin_freeze()');
is(sql('SET ROLE clerk; SELECT pg_margin_pin(min(queryid), any_constants => true) FROM pg_margin_verdicts'), 1, 'a role that is over its share may repeat a pin');

sub long_without_constants { return statements(@_, 30000) =~ s/'(x+)'/1 . ' ' x length $1/ger }

sql(long_without_constants(21, 125) . 'SELECT pg_margin_freeze();' . join '',
    map { long_without_constants($_, $_) . 'SELECT pg_margin_freeze();' } 126 .. 140);
sql('SET ROLE clerk;' . statements(1000, 1004));
sql(long_without_constants(2000, 2000));
is(sql(q{SELECT count(query) FROM pg_margin_variants() WHERE query ~ '^SELECT c1, c0, c0, c[0-4], '}), 5,
    'a text that cannot fit beside the pins evicts nothing');
log_is_clean($node);

done_testing;
