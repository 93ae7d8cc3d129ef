# A page holds stock's rows where stock's plan gives its ties a steady order, and is still fast
# where no tie crosses an edge.
use strict;
use warnings;

use MarginFaults qw(log_is_clean);
use Test::More;
use Unnoticed;

my $node = start_resolving_node('pages');
my $wire = Wire->new($node);

# Forums 1 and 2 went quiet long ago, and the planner walks the index on day through all others.
# Forum 1 has 20 posts a day, and forum 2 has one.
$node->safe_psql('postgres', <<'END');
CREATE TABLE posts (id int PRIMARY KEY, day int NOT NULL, forum int NOT NULL) WITH (autovacuum_enabled = off);
INSERT INTO posts SELECT g, g / 100, g % 5 FROM generate_series(1, 150000) g;
CREATE INDEX posts_day ON posts (day);
CREATE INDEX posts_forum ON posts (forum);
ANALYZE posts;
UPDATE posts SET forum = 0 WHERE forum = 1 AND id > 500 OR forum = 2 AND (id > 6000 OR id % 100 <> 2);
VACUUM posts;
CREATE FUNCTION page_of(wanted int, skipped int) RETURNS SETOF int STABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT id FROM posts WHERE forum = wanted ORDER BY day DESC LIMIT 7 OFFSET skipped;
END $$;
END

sub page {
    my ($forum, $offset, $order) = @_;
    return "SELECT id FROM posts WHERE forum = $forum ORDER BY day DESC" . ($order // '') . ' LIMIT 7' . ($offset ? " OFFSET $offset" : '');
}

sub forget { return $wire->value('SELECT pg_margin_reset()') }

my @offsets = map { 7 * $_ } 0 .. 7;

as_on_stock($wire, 'pages whose edges cut ties', map { page(1, $_) } @offsets, @offsets);
is(rescues($wire), 0, '... are not rescued');
like($wire->value(q{SELECT advice FROM pg_margin_advice('} . page(1) . q{') WHERE cause = 'tied page'}),
    qr/unique last sort key, such as posts\.id/, '... and the advice names a unique last sort key');

forget();
as_on_stock($wire, 'with that key', map { page(1, $_, ', id') } @offsets);
cmp_ok(rescues($wire), '>', 0, '... they are');

forget();
as_on_stock($wire, 'pages with no tie', (page(2)) x 5, map { page(2, $_) } @offsets);
cmp_ok(pages_of($wire, page(2)), '<', 200, '... get the fast plan');
as_on_stock($wire, '... which gives way for other constants, whose pages have ties', map { page(1, $_) } @offsets);

$node->safe_psql('postgres', <<'END');
CREATE TABLE mornings (day int PRIMARY KEY, forum int) WITH (autovacuum_enabled = off);
CREATE TABLE evenings (LIKE mornings INCLUDING ALL) WITH (autovacuum_enabled = off);
INSERT INTO mornings SELECT g, g % 5 FROM generate_series(1, 100000) g;
INSERT INTO evenings TABLE mornings;
CREATE INDEX ON mornings (forum);
CREATE INDEX ON evenings (forum);
ANALYZE mornings, evenings;
UPDATE mornings SET forum = 0 WHERE forum = 1 AND day > 200;
UPDATE evenings SET forum = 0 WHERE forum = 1 AND day > 200;
VACUUM mornings, evenings;
END
as_on_stock($wire, 'rows tie across the parts of a UNION ALL', map {
        ("SELECT * FROM (SELECT *, 'am' FROM mornings UNION ALL SELECT *, 'pm' FROM evenings) days WHERE forum = 1 ORDER BY day DESC LIMIT $_") x 4
} 1, 3, 5);
as_on_stock($wire, 'DISTINCT ON takes the same of the rows that tie',
    ('SELECT DISTINCT ON (day) day, id FROM posts WHERE forum = 1 ORDER BY day DESC LIMIT 3') x 6);

# The six names differ for their unique index, and tie where case is ignored.
$node->safe_psql('postgres', <<'END');
CREATE TABLE names (name text NOT NULL UNIQUE, a int, b int, pad int) WITH (autovacuum_enabled = off);
INSERT INTO names SELECT 'n' || g, 2 + g % 3, 2 + g % 3, g FROM generate_series(1, 100000) g;
UPDATE names SET a = 1 WHERE a = 2;
UPDATE names SET b = 1 WHERE b = 3;
INSERT INTO names SELECT name, 1, 1, -n FROM unnest('{zzz,Zzz,zZz,zzZ,ZZz,ZZZ}'::text[]) WITH ORDINALITY AS spelled (name, n);
CREATE INDEX ON names (a, b, pad);
CREATE INDEX ON names (a, b, name);
END
my %ignores_case = (
    'name COLLATE any_case' => [q{pg_collation WHERE collprovider = 'i'},
        q{CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)}],
    'name::citext' => [q{pg_available_extensions WHERE name = 'citext'}, 'CREATE EXTENSION citext']);
for my $key (sort keys %ignores_case) {
  SKIP: {
        my ($needed, $create) = @{ $ignores_case{$key} };
        skip "this server has no $key", 1 if !$node->safe_psql('postgres', "SELECT count(*) FROM $needed");
        $node->safe_psql('postgres', "$create; CREATE INDEX ON names (($key)); VACUUM ANALYZE names");
        forget();
        as_on_stock($wire, "a unique column has ties as $key",
            map { ("SELECT name FROM names WHERE a = 1 AND b = 1 ORDER BY $key LIMIT 1 OFFSET $_") x 3 } 0 .. 5);
    }
}

# Each learns on forum 2, and then meets a tie at one edge or the other.
my %shapes = (
    'the first page'       => page(2),
    'a later page'         => page(2, 7),
    'an OFFSET alone'      => 'SELECT * FROM (SELECT id FROM posts WHERE forum = 2 ORDER BY day DESC OFFSET 7) later LIMIT 3',
    'a subquery'           => 'SELECT array_agg(id ORDER BY id) FROM (' . page(2) . ') page',
    'a function'           => 'SELECT * FROM page_of(2, 7)',
    'a prepared statement' => 'EXECUTE page (2)',
    'COPY'                 => 'COPY (' . page(2) . ') TO STDOUT',
    'CREATE TABLE AS'      => 'CREATE TEMP TABLE copied ON COMMIT DROP AS ' . page(2) . '; TABLE copied');
$wire->value('PREPARE page (int) AS ' . page('$1'));
for my $name (sort keys %shapes) {
    forget();
    $wire->value($shapes{$name}) for 1 .. 8;
    $wire->value('INSERT INTO posts SELECT -g, 53, 2 FROM generate_series(1, 9) g');
    as_on_stock($wire, "$name has stock's rows once a tie has come", ($shapes{$name}) x 3);
    $wire->value('DELETE FROM posts WHERE id < 0');
}

forget();
$wire->value(page(2)) for 1 .. 8;
$wire->value('INSERT INTO posts SELECT -g, 53, 2 FROM generate_series(1, 9) g');
my $in_parts = $wire->extended(page(2), [], 3, 3, 3);
$wire->value('SET pg_margin.mode = off');
is($in_parts, $wire->extended(page(2), [], 3, 3, 3), 'so has a page that is fetched in parts');

log_is_clean($node);
unlike(PostgreSQL::Test::Utils::slurp_file($node->logfile), qr/ERROR|FATAL/, '... and no error');
done_testing;
