# Seeded statements to which a rewrite applies, over small tables full of NULLs and duplicates.
package RandomRewritable;

use strict;
use warnings;

use Exporter 'import';
use RandomSchema qw(pick chance);

our @EXPORT = qw(rewritable_tables rewritable_query);

my @TABLES = qw(t1 t2 t3 whole empty guarded barrier);

# Equal numbers in n differ in their scale.
sub rows {
    my ($table, $count, $nulls) = @_;
    my $or_null = sub { chance($nulls) ? 'NULL' : shift };
    return map {
        sprintf 'INSERT INTO %s VALUES (%d, %s, %s, %s, %s);', $table, $_, $or_null->(int rand 6), $or_null->(int rand 12),
          $or_null->(pick(1, '1.0', '1.00', 2, '2.0')), $or_null->("'" . pick('a' .. 'd') . "'");
    } 1 .. $count;
}

sub rewritable_tables {
    srand shift;
    return join "\n", 'DROP SCHEMA IF EXISTS random CASCADE; CREATE SCHEMA random; GRANT USAGE ON SCHEMA random TO reader;',
      (map { "CREATE TABLE $_ (id int PRIMARY KEY, a int, b int, n numeric, s text);" } grep { $_ ne 'barrier' } @TABLES),
      (map { rows($_, pick(1, 5, 20), pick(0.05, 0.3)) } qw(t1 t2 t3 guarded)), rows('whole', 4, 0),
      (map { "CREATE INDEX ON $_;" } grep { chance(0.5) } map { ("$_ (a)", "$_ (b)") } qw(t1 t2 t3 guarded)),
      'ALTER TABLE guarded ENABLE ROW LEVEL SECURITY; CREATE POLICY odd ON guarded USING (id % 2 = 1);',
      'CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM t2 WHERE b > 2;',
      'GRANT SELECT ON ALL TABLES IN SCHEMA random TO reader;', chance(0.7) ? 'ANALYZE t1, t2, t3, whole, empty;' : ();
}

my ($aliases, @ctes);

sub table { return pick(@TABLES, qw(t1 t2 t3), (@ctes) x 4) }
sub column { return pick(@_) . '.' . pick(qw(a a b id)) }

sub simple_condition {
    my $column = column(@_);
    return pick("$column = " . int rand 6, "$column > " . int rand 8, "$column IS NULL", "$column <> " . column(@_),
        pick(@_) . ".s = 'b'", 'scale(' . pick(@_) . '.n) = 1');
}

sub correlation {
    my ($own, @outer) = @_;
    return pick(
        (column($own) . ' ' . pick('=', '=', '<', 'IS NOT DISTINCT FROM') . ' ' . column(@outer)) x 3,
        "scale($own.n) = scale(" . pick(@outer) . '.n)', "$own.s = " . pick(@outer) . '.s');
}

sub subquery {
    my ($depth, $target, @outer) = @_;
    my $own = 'x' . $aliases++;
    my @conditions = (@outer ? correlation($own, @outer) : (), chance(0.6) ? condition($depth - 1, $own, @outer) : ());
    return '(SELECT ' . $target->($own) . ' FROM ' . table() . " $own" . (@conditions ? ' WHERE ' . join ' AND ', @conditions : '') . ')';
}

sub scalar_subquery {
    my ($depth, @outer) = @_;
    return subquery($depth, sub { pick(qw(count sum min max)) . '(' . column(@_) . ')' . pick('', '', ' + scale(' . pick(@outer) . '.n)') }, @outer);
}

sub condition {
    my ($depth, @visible) = @_;
    return simple_condition(@visible) if $depth <= 0;
    my $not_in = sub { column(@visible) . ' NOT IN ' . subquery($depth, \&column, chance(0.2) ? $visible[-1] : ()) };
    my $either = sub { '(' . join(' OR ', map { condition($depth - pick(1, 2, 2), chance(0.7) ? pick(@visible) : @visible) } 0 .. pick(1, 1, 2)) . ')' };
    return pick(
        $not_in, $not_in, $either, $either, $either,
        sub { pick(@visible) . '.n NOT IN ' . subquery($depth, sub { column(@_) . '::numeric' }) },
        sub { 'NOT (' . condition($depth - 1, @visible) . ')' },
        sub { pick('', 'NOT ') . 'EXISTS ' . subquery($depth, sub { 1 }, @visible) },
        sub { column(@visible) . pick(' IN ', ' > ALL ') . subquery($depth, \&column, @visible) },
        sub { column(@visible) . ' < ' . scalar_subquery($depth, @visible) })->();
}

sub from_list {
    my @visible = map { 'x' . $aliases++ } 1 .. pick(1, 2, 2, 3);
    my $text = table() . " $visible[0]";
    for my $i (1 .. $#visible) {
        my $join = pick('JOIN', 'JOIN', 'LEFT JOIN', 'FULL JOIN');
        $text .= " $join " . table() . " $visible[$i] ON " . column($visible[$i]) . ' = ' . column($visible[ $i - 1 ]);
        $text .= ' AND ' . condition(1, @visible[ 0 .. $i ]) if $join ne 'FULL JOIN' && chance(0.3);
    }
    return ($text, @visible);
}

# Of the columns that each table has.
sub select_rows {
    my ($depth, @outer) = @_;
    my ($from, @visible) = from_list();
    my $where = join ' AND ', map { condition($depth, @visible, @outer) } 1 .. pick(1, 1, 2);
    my ($key, $row) = (column(@visible), pick(@visible));
    return pick(
        ("SELECT $row.id, " . column(@visible) . ' AS a, ' . pick(column(@visible), scalar_subquery(1, @visible))
              . " AS b, $row.n, $row.s FROM $from WHERE $where") x 3,
        "SELECT count(*) AS id, $key AS a, sum(" . column(@visible) . ") AS b, sum($row.n) AS n, max($row.s) AS s"
          . " FROM $from WHERE $where GROUP BY $key" . pick('', ' HAVING count(*) > 1'),
        "SELECT DISTINCT 1 AS id, $row.a, 2 AS b, 1.0 AS n, $row.s FROM $from WHERE $where");
}

# Eleven tables are past the collapse limits.
sub long_join {
    my $text = 'SELECT count(*), sum(j0.id) FROM whole j0';
    $text .= ' ' . pick('JOIN', 'LEFT JOIN', 'LEFT JOIN') . ' ' . pick(qw(t1 t2 whole)) . " j$_ ON j$_.id = " . column('j' . ($_ - 1))
      for 1 .. pick(8, 9, 10);
    return "$text WHERE j8.a = " . int rand 6;
}

sub rewritable_query {
    srand shift;
    ($aliases, @ctes) = (0);
    return long_join() if chance(0.03);
    my @with;
    for my $name (map { "c$_" } 1 .. pick(0, 0, 1, 1, 2)) {
        push @with, "$name AS " . pick('', '', '', '', 'MATERIALIZED', 'NOT MATERIALIZED') . ' (' . select_rows(pick(0, 1)) . ')';
        push @ctes, $name;
    }
    my $with = @with ? 'WITH ' . join(', ', @with) . ' ' : '';
    return $with . pick(
        (sub { select_rows(2) }) x 4,
        sub { 'SELECT count(*) FROM (' . select_rows(2) . ') AS counted' },
        sub { 'SELECT id, a, b FROM (' . select_rows(1) . ') AS listed ORDER BY 1, 2, 3 LIMIT 5' },
        sub { 'SELECT o.id, l.* FROM whole o, LATERAL (' . select_rows(1, 'o') . ') AS l' })->();
}

1;
