# pg_margin_advice names why an estimate failed, and its cures work.
use strict;
use warnings;

use MarginTest;
use Operator;
use Test::More;

my $node = start_node('advice', "pg_margin.trial_budget = '1min'");

sub sql { return $node->safe_psql('postgres', shift) }

# Every name needs quoting, and the schema is not on the search_path.
my $schema = '"My; ""schema"""';
my ($first, $second) = ('"First, col"', '"select"');
sql("CREATE SCHEMA $schema");

sub table {
    my ($name, $values, $rows) = @_;
    my $table = "$schema.\"$name\"";
    sql("CREATE TABLE $table (id int, $first int, $second int);"
          . "INSERT INTO $table SELECT g, $values FROM generate_series(1, $rows) g");
    return $table;
}

sub advice {
    my ($query, $columns) = @_;
    return sql("SELECT $columns FROM pg_margin_advice(\$q\$$query\$q\$) WHERE cause <> 'missing index' ORDER BY cause");
}

sub estimate_is_right {
    my $query = shift;
    my ($expected, $found) = sql("EXPLAIN ANALYZE $query") =~ /rows=(\d+).*rows=(\d+)/;
    return $expected <= 2 * $found + 5 && $found <= 2 * $expected + 5;
}

sub is_cured {
    my ($name, $table, $condition, $causes, $cure) = @_;
    my $query = "SELECT * FROM $table WHERE $condition";
    is advice($query, 'cause'), $causes, "$name: the cause";
    like advice($query, 'relation'), qr/\A(\Q$table\E\n?)+\z/, "$name: the table";
    like advice($query, 'advice'), qr/\Q$table\E.*expected \d+ rows, found \d+/, "$name: the evidence";

    my $printed = advice($query, 'cure');
    like $printed, $cure, "$name: the cure";
    ok !estimate_is_right($query), "$name: the estimate is wrong before it";
    sql($printed) for 1, 2;    # a cure can be repeated
    ok estimate_is_right($query), "$name: and right after it";
    is advice($query, 'cause'), '', "$name: which ends the advice";
    return;
}

my $table = table('Never analyzed', 'g % 2, 0', 20000);
is_cured('no statistics', $table, "$first = 1", 'stale statistics', qr/^ANALYZE \Q$table\E;$/);

$table = table("Grown\n-- since", 'g, 0', 20000);
sql("ANALYZE $table; INSERT INTO $table SELECT g, 7, 0 FROM generate_series(1, 5000) g");
is_cured('new rows', $table, "$first = 7", "missing value\nstale statistics", qr/^(ANALYZE \Q$table\E;\n?)+$/);

# With room in each page, the table does not grow.
$table = table('Rewritten', '0, 0', 0);
sql("ALTER TABLE $table SET (fillfactor = 40); INSERT INTO $table SELECT g, g % 100, 0 FROM generate_series(1, 20000) g;"
      . "ANALYZE $table; SELECT pg_stat_force_next_flush()");
sql("UPDATE $table SET $first = 7 WHERE id <= 5000; SELECT pg_stat_force_next_flush()");
is_cured('updated rows', $table, "$first = 7", 'stale statistics', qr/^ANALYZE /);

$table = table('Correlated ' . 'é' x 26, 'g % 100, g % 100', 20000);
sql("ANALYZE $table");
is_cured('correlation', $table, "$first = 7 AND $second = 7", 'correlated columns',
    qr/^CREATE STATISTICS .* ON \Q$first, $second FROM $table\E; ANALYZE /);

$table = table('Ranged', 'g / 200, g', 20000);
sql("ANALYZE $table");
unlike advice("SELECT * FROM $table WHERE $first = 7 AND $second > 10000", 'cause'), qr/correlated/,
  'statistics are not advised for a range over many values, which they would not mend';

$table = table('Exclusive', 'g % 2, g % 2', 20000);
sql("ANALYZE $table");
is_cured('values that never meet', $table, "$first = 0 AND $second = 1", 'correlated columns', qr/^CREATE STATISTICS /);

# 250 values have 100 rows each, and the statistics have room for 100 of them.
$table = table('Long tail', 'g % 250, 0', 25000);
sql("ANALYZE $table");
is_cured('an absent value', $table, "$first = 999", 'missing value',
    qr/^ALTER TABLE \Q$table\E ALTER COLUMN \Q$first\E SET STATISTICS \d+; ANALYZE /);

sql("CREATE TABLE parted (a int, b int) PARTITION BY RANGE (a); CREATE TABLE $schema.\"Part\" PARTITION OF parted DEFAULT;"
      . 'INSERT INTO parted SELECT g % 100, g % 100 FROM generate_series(1, 20000) g; ANALYZE parted');
my $parted = 'SELECT * FROM parted WHERE a = 7 AND b = 7';
is advice($parted, 'cause, relation'), "correlated columns|$schema.\"Part\"", 'advice is for the partition that was read';
sql(advice($parted, 'cure'));
ok estimate_is_right($parted), 'where its cure works';

sql(<<'END');
CREATE TABLE typed AS SELECT g % 100 + 1 AS whole, (g % 100)::text::xid AS one, (g % 100)::text::xid AS other FROM generate_series(1, 50000) g;
ANALYZE typed
END
is advice("SELECT * FROM typed WHERE $_", 'cause'), '', "a column's statistics say nothing under a cast: $_" for 'whole = 500.0', 'whole > 999.5';
is advice(q{SELECT * FROM typed WHERE one = '5' AND other = '5'}, 'cure'), '', 'no extended statistics on a type without an order';

sql(q{CREATE TABLE documents AS SELECT jsonb_build_object('k', CASE g % 2 WHEN 0 THEN to_jsonb(g % 10) ELSE '"none"' END) AS body FROM generate_series(1, 50000) g;}
      . 'ANALYZE documents; INSERT INTO documents SELECT \'{"k": 99}\' FROM generate_series(1, 50000)');
like advice(q{SELECT * FROM documents WHERE body @@ '$.k > 50'}, 'cause'), qr/stale statistics/, 'an operator may answer NULL for a common value';

load_trap($node);
is advice(trap_query(), 'cause, relation, cure IS NULL'), 'late match|scans|t', 'a walk that matches late has no cure';
like advice(trap_query(), 'advice'), qr/read 105005\b/, 'its evidence is the rows that it really read';
is advice('SELECT * FROM scans WHERE depot = 0', 'cause'), '', 'a good estimate gets no advice';

like error_of($node, q{SELECT * FROM pg_margin_advice('DELETE FROM scans WHERE random() < 1')}), qr/55000.*volatile/s,
  'a statement that is unsafe to try is refused';

done_testing;
