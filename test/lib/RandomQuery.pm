# Seeded queries on RandomSchema whose rows do not depend on the plan.
#
# Every query returns the schema's five columns, so any one can stand for a table in another. No
# expression can fail, and whatever depends on an order (LIMIT, DISTINCT ON, row_number) sorts on all
# five, so that rows that tie are equal.
package RandomQuery;

use strict;
use warnings;

use Exporter 'import';
use List::Util qw(shuffle);
use RandomSchema;

our @EXPORT = qw(random_query random_source random_condition);

my @COLUMNS = qw(id k a b s);

# $room is how many more tables the query may read; the planner's work grows fast with it.
my ($room, $aliases, @ctes);

# Repeats are deliberate: the extension tells relations apart by alias.
sub new_alias {
    my @visible = @_;
    my $used    = 't' . (1 + int rand $aliases);
    return $aliases > 0 && chance(0.1) && !grep({ $_ eq $used } @visible) ? $used : 't' . ++$aliases;
}

sub number   { return pick(@_) . '.' . pick(qw(id k k a a b)) }
sub constant { return int(30 * rand()**1.5) }

sub total_order {
    return join ', ', map { $_ . pick('', '', '', ' DESC', ' NULLS FIRST') } @_;
}

sub comparison {
    my @from   = @_;
    my $column = number(@from);
    my $alias  = pick(@from);
    return pick(
        "$column = " . constant(),
        ("$column " . pick('<', '>', '<=', '<>') . ' ' . constant()) x 3,
        "$column IN (" . join(', ', map { constant() } 1 .. 5) . pick(')', ', NULL)'),
        "$column BETWEEN 2 AND " . constant(),
        "$column IS " . pick('NULL', 'NOT NULL', 'NOT NULL'),
        "$column IS DISTINCT FROM " . number(@from),
        "coalesce($column, 0) < " . constant(),
        "$alias.a + $alias.b > " . constant(),
        "$alias.b < 5",
        "$alias.s " . pick('LIKE', '>=') . " '" . pick('a' .. 'f') . "%'");
}

sub sublink {
    my @outer = @_;
    my ($from, @inner) = from_list(@outer);
    my $filter = chance(0.5) ? condition(@inner) : 'true';
    my $tied   = "FROM $from WHERE " . number(@inner) . ' = ' . number(@outer) . " AND $filter";
    my $set    = '(SELECT ' . number(@inner) . " FROM $from WHERE $filter)";
    return pick(
        ("EXISTS (SELECT $tied)", "NOT EXISTS (SELECT $tied)", number(@outer) . " IN $set") x 2,
        number(@outer) . ' ' . pick('NOT IN', '< ALL', '> ANY') . " $set",
        number(@outer) . ' <= (SELECT ' . pick(qw(min max count)) . '(' . number(@inner) . ") $tied)");
}

sub condition {
    my @from = @_;
    return sublink(@from) if $room > 0 && chance(0.5);
    return comparison(@from) if chance(0.6);
    return '(' . condition(@from) . pick(' AND ', ' OR ') . condition(@from) . ')';
}

sub relation {
    return '(' . query() . ')' if $room > 1 && chance(0.3);
    $room--;
    return @ctes && chance(0.6) ? pick(@ctes) : pick(RELATIONS);
}

sub lateral {
    my @left  = @_;
    my $alias = new_alias(@left);
    my $rows  = 'FROM ' . relation() . " $alias WHERE " . number($alias) . ' = ' . number(@left);
    return 'LATERAL ('
      . pick(
        "SELECT * $rows ORDER BY " . total_order(shuffle @COLUMNS) . ' LIMIT 2',
        "SELECT $alias.id, $alias.k, " . number(@left) . " AS a, $alias.b, $alias.s $rows",
        "SELECT count(*)::int AS id, min($alias.k) AS k, max($alias.a) AS a, 1 AS b, min($alias.s) AS s $rows")
      . ')';
}

# Returns a FROM list and its aliases, which hide none of the outer ones.
sub from_list {
    my @outer         = @_;
    my $partitionwise = chance(0.12);
    my $next          = sub { return $partitionwise ? do { $room--; pick(PARTITIONED) } : relation() };
    my @from          = new_alias(@outer);
    my $text          = $next->() . " $from[0]";
    while ($room > 0 && chance($partitionwise ? 0.9 : 0.5)) {
        my $alias = new_alias(@outer, @from);
        if (chance(0.15)) {
            $text .= pick(' JOIN ', ' LEFT JOIN ') . lateral(@from) . " $alias ON true";
        } else {
            my $on = $partitionwise ? pick(@from) . ".k = $alias.k" : number(@from) . ' = ' . number($alias);
            $on   .= ' AND ' . comparison(@from, $alias) if chance(0.25);
            $text .= ' ' . pick(qw(INNER INNER INNER LEFT LEFT RIGHT FULL)) . ' JOIN ' . $next->() . " $alias ON $on";
        }
        push @from, $alias;
    }
    return ($text, @from);
}

sub named {
    my @values = @_;
    return join ', ', map { "$values[$_] AS $COLUMNS[$_]" } 0 .. $#COLUMNS;
}

sub window {
    my @from      = @_;
    my $partition = chance(0.7) ? 'PARTITION BY ' . number(@from) : '';
    my $function  = pick('rank()', 'dense_rank()', 'count(*)', 'max(' . number(@from) . ')');
    return "($function OVER ($partition ORDER BY " . total_order(number(@from)) . '))::int';
}

sub select_block {
    my ($from, @from) = from_list();
    my $rows   = "FROM $from" . (chance(0.8) ? ' WHERE ' . condition(@from) : '');
    my @plain  = (map({ chance(0.7) ? pick(@from) . ".$_" : number(@from) } qw(id k a b)), pick(@from) . '.s');
    my @groups = @plain[ 1, 3 ];
    my $totals = named('count(' . pick('*', "DISTINCT $plain[0]") . ')::int',
        $groups[0], "(sum($plain[2]) % 30)::int", $groups[1], "max($plain[4])");
    my $keys = join ', ', @groups;
    my $rest = total_order(1, 3, 4, 5);
    return pick(
        ('SELECT ' . named(@plain) . " $rows") x 7,
        'SELECT DISTINCT ' . named(0, $plain[1], 0, @plain[ 3, 4 ]) . " $rows",
        '(SELECT DISTINCT ON (2) ' . named(@plain) . " $rows ORDER BY 2, $rest)",
        ("SELECT $totals $rows GROUP BY " . pick($keys, $keys, "ROLLUP ($keys)", "$keys HAVING count(*) > 1")) x 2,
        'SELECT ' . named("min($plain[0])", "max($plain[1])", "min($plain[2])", 0, "''::text") . " $rows",
        'SELECT ' . named(@plain[ 0, 1 ], window(@from), @plain[ 3, 4 ]) . " $rows",
        'SELECT ' . named("(row_number() OVER (ORDER BY @{[ total_order(@plain) ]}))::int", @plain[ 1 .. 4 ]) . " $rows");
}

sub with_cte {
    my $name = 'w' . ++$aliases;
    my $body = '(' . query() . ')';
    my $cte  = "$name AS " . pick('', 'MATERIALIZED ', 'NOT MATERIALIZED ') . $body;
    if (chance(0.2)) {
        my $step = new_alias();
        $cte = "RECURSIVE $name AS ($body UNION SELECT $step.* FROM $name JOIN "
          . pick(RELATIONS) . " $step ON $step.id = $name.a)";
    }
    push @ctes, $name;
    my $reader = query();
    pop @ctes;
    return "WITH $cte SELECT * FROM ($reader) " . new_alias();
}

sub sorted {
    my $query = shift;
    my $limit = pick(1, 3, 10);
    return "SELECT * FROM ($query) " . new_alias() . ' ORDER BY ' . total_order(shuffle @COLUMNS)
      . pick('', " LIMIT $limit", " LIMIT $limit", " LIMIT $limit OFFSET 2", " FETCH FIRST $limit ROWS WITH TIES");
}

sub query {
    return with_cte() if $room > 1 && chance(0.1);
    return sorted(select_block()) if chance(0.1);
    return select_block() if $room < 2 || chance(0.88);
    $room--;
    my $left = query();
    $room++;
    return "($left) " . pick('UNION', 'UNION ALL', 'INTERSECT', 'INTERSECT ALL', 'EXCEPT', 'EXCEPT ALL') . ' (' . query() . ')';
}

# Returns a query, and whether the order of its rows is fixed too.
sub random_query {
    srand shift;
    ($room, $aliases) = (pick(2, 2, 2, 2, 3, 3, 4), 0);
    return chance(0.3) ? (sorted(query()), 1) : (query(), 0);
}

# These two are parts of a statement that the caller has seeded.
sub random_source {
    ($room, $aliases) = (pick(1, 1, 2), 0);
    return query();
}

sub random_condition {
    my @from = @_;
    ($room, $aliases) = (pick(0, 1, 1, 2), 0);
    return condition(@from);
}

1;
