# Seeded writes and locking reads on writes.sql, whose effects do not depend on the plan: no row has
# two matches that would change it differently, and a LIMIT sorts on every column.
package RandomWrite;

use strict;
use warnings;

use Exporter 'import';
use RandomQuery;
use RandomSchema;

our @EXPORT = qw(random_write);

use constant TABLES => qw(plain1 plain1 plain2 part1 parent guarded keyed keyed lines moving moving);
use constant VIEWS  => qw(hidden checked ruled instead);

# Another connection has locked some of the jobs. Nothing may update or delete tiny.
sub target { return chance(0.03) ? 'tiny' : chance(0.25) ? pick(VIEWS) : pick(TABLES) }

sub source { return '(' . random_source() . ')' }

sub by_key { return '(SELECT k, max(a) AS a, min(b) AS b FROM ' . source() . ' rows WHERE k >= 0 GROUP BY k)' }

sub filter { return random_condition('x') }

sub new_value {
    my ($column) = @_;
    return chance(0.3) ? "noted($column)" : chance(0.3) ? "(SELECT max(b) FROM plain3 WHERE k = $column)" : "$column % 7 + 1";
}

sub assignments {
    my ($table) = @_;
    my %special = (
        keyed   => [ q{serial = nextval('counter')}, 'serial = DEFAULT', 'id = x.id + 100', 'b = 20 * x.b' ],
        moving  => [ 'k = 5', 'k = 20', 'k = (x.k + 15) % 30' ],
        part1   => [ ('k = (x.k + 11) % 30') x 3 ],
        lines   => [ 'k = x.k + 12', 'a = x.a + 12' ],
        guarded => ['b = x.b + 1'],
        checked => ['b = x.b + 1']);
    return pick(
        @{ $special{$table} // [] }, ('a = ' . new_value('x.b')) x 2,
        q{s = left(gen_random_uuid()::text, 0)}, '(a, s) = (SELECT count(*), max(s) FROM plain2 WHERE k = x.k)');
}

sub returning {
    return pick('', '', ' RETURNING x.id, x.k, x.a', ' RETURNING x.id, ' . new_value('x.k'));
}

sub update {
    my ($table) = @_;
    my $set = "UPDATE $table x SET " . assignments($table);
    return pick("$set WHERE ", "$set FROM " . by_key() . ' y WHERE y.k = x.' . pick(qw(id k a)) . ' AND ') . filter();
}

sub remove {
    my ($table) = @_;
    return "DELETE FROM $table x " . pick('WHERE ', 'USING ' . by_key() . ' y WHERE y.k = x.a AND ') . filter();
}

sub insert {
    my ($table) = @_;
    my $into = "INSERT INTO $table AS x (id, k, a, b, s) SELECT";
    my $rows = 'k, a % 30, ' . pick('b % 10', 'noted(b % 10)') . q{, 'new' FROM } . by_key() . ' y WHERE k < 30';
    return "$into k + 200, $rows" if $table ne 'keyed';
    return "$into 2 * k, $rows "
      . pick('', 'ON CONFLICT DO NOTHING', ('ON CONFLICT (id) DO UPDATE SET a = noted(excluded.a) WHERE x.b < 7') x 2);
}

sub merge {
    my $table = pick(TABLES);
    return "MERGE INTO $table x USING " . by_key() . ' y ON y.k = x.' . pick(qw(id k)) . ' '
      . pick('', 'WHEN MATCHED AND x.b < 3 THEN DELETE ')
      . 'WHEN MATCHED THEN UPDATE SET ' . assignments($table)
      . pick('', q{ WHEN NOT MATCHED AND y.k < 30 THEN INSERT (id, k, s) VALUES (y.k + 200, y.k, 'merged')});
}

sub any_write { return pick(\&update, \&update, \&remove, \&insert)->(@_) }

sub with_write {
    my $write = 'WITH done AS (' . any_write(pick(TABLES)) . ' RETURNING x.id, x.k, x.a, x.b, x.s) ';
    return $write . pick(
        'SELECT count(*) FROM plain3 x WHERE ' . filter(),    # so that it is written after the last row
        'SELECT done.id, y.id FROM done JOIN plain3 y USING (k)',
        'INSERT INTO part2 SELECT id, k % 30, a, b, s FROM done WHERE k >= 0',
        'DELETE FROM plain3 x WHERE k IN (SELECT k FROM done) AND ' . filter());
}

sub first_rows { return ' ORDER BY x.' . pick('id', 'k', 'a DESC') . ', x.id, x.k, x.a, x.b, x.s LIMIT ' . pick(1, 3) }

sub strength { return ' FOR ' . pick('UPDATE', 'UPDATE', 'NO KEY UPDATE', 'SHARE', 'KEY SHARE') }

sub locking_read {
    my $table  = chance(0.4) ? 'jobs' : chance(0.05) ? 'tiny' : pick(TABLES, 'hidden');
    my $policy = $table eq 'jobs' ? pick(' SKIP LOCKED', ' SKIP LOCKED', ' NOWAIT') : '';
    my $select = 'SELECT x.id, ' . pick('x.a', 'x.a', 'noted(x.a)', q{nextval('counter') > 0}) . " FROM $table x";
    return "$select JOIN plain3 y ON y.k = x.a WHERE " . filter() . strength() . $policy if chance(0.3);
    return "$select WHERE " . filter() . pick('', first_rows()) . strength() . " OF x$policy";
}

sub dequeue {
    my $next  = 'SELECT id FROM jobs x WHERE x.b < 20 AND ' . filter() . first_rows() . ' FOR UPDATE SKIP LOCKED';
    my $taker = pick('UPDATE jobs x SET b = 20', 'DELETE FROM jobs x');
    return pick("WITH next AS MATERIALIZED ($next) $taker WHERE id IN (TABLE next)",
        "$taker WHERE id = ANY (ARRAY($next))", "$taker WHERE id IN ($next)") . returning();
}

sub volatile_read {
    return 'SELECT x.id, ' . pick('noted(x.a)', q{nextval('counter') > 0}) . ' FROM ' . source() . ' x' . pick('', first_rows());
}

sub random_write {
    srand shift;
    return pick((sub { any_write(target()) . returning() }) x 6,
        \&merge, \&with_write, \&with_write, \&locking_read, \&locking_read, \&dequeue, \&volatile_read)->();
}

1;
