# A statement that fetches one row by a unique key is not watched at all. Its near kin are.
use strict;
use warnings;

use MarginTest;
use Test::More;

my $node = start_node('lookups', 'pg_margin.min_duration = 0.001');
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE items (id int PRIMARY KEY, code varchar UNIQUE, shop int, shelf int, aisle int, pad text);
INSERT INTO items SELECT g, 'c' || g, g / 100, g % 100, g, repeat('.', 50) FROM generate_series(1, 10000) AS g;
CREATE UNIQUE INDEX ON items (shop, shelf);
CREATE UNIQUE INDEX ON items (aisle) WHERE aisle > 0;
CREATE TABLE tiny (id int PRIMARY KEY);
CREATE VIEW item_view AS SELECT * FROM items;
VACUUM ANALYZE;
SQL

# Every execution that is timed runs long here, and so puts its class in the store.
sub is_watched {
    my ($statement, $setup) = @_;
    my $rows = $node->safe_psql('postgres',
        'SELECT pg_margin_reset();' . ($setup // '') . "$statement; SELECT classes FROM pg_margin_status");
    return $rows =~ /^0\z/m ? 0 : 1;
}

ok(!is_watched($_), "not watched: $_")
  for 'SELECT * FROM items WHERE id = 7', q{SELECT pad FROM items WHERE code = 'c7'},
  'SELECT pad FROM items WHERE shelf = 1 AND shop = 2', 'SELECT pad FROM items WHERE id = 7 FOR UPDATE',
  'UPDATE items SET pad = pad WHERE id = 7', 'DELETE FROM items WHERE id = -1',
  'PREPARE p (bigint) AS SELECT * FROM items WHERE id = $1; EXECUTE p(7)', 'SELECT * FROM tiny WHERE id = 7';
ok(is_watched($_), "watched: $_")
  for 'SELECT pad FROM items WHERE id < 7', 'SELECT pad FROM items WHERE shop = 2',
  'SELECT pad FROM items WHERE id = 7 AND shop = 0', 'SELECT pad FROM items WHERE id = 7 OR id = 8',
  'SELECT pad FROM items WHERE aisle = 7', 'SELECT pad FROM items WHERE id = shelf',
  q{SELECT pad FROM items WHERE code = 'c7' COLLATE "POSIX"},
  'SELECT pad FROM item_view WHERE id = 7', 'SELECT (SELECT count(*) FROM tiny) FROM items WHERE id = 7';
ok(is_watched('SELECT * FROM items WHERE id = 7', "SET pg_margin.$_ = 0;"), "$_ = 0 watches a lookup too")
  for qw(min_cost min_duration);

# The planner reads all of a small table, and a cached plan goes on doing so.
$node->safe_psql('postgres', q{CREATE TABLE growing (id int PRIMARY KEY, pad text); INSERT INTO growing VALUES (7); ANALYZE growing});
my $cached = 'PREPARE p (int) AS SELECT FROM growing WHERE id = $1;' . 'EXECUTE p(7);' x 10;
my $grown  = q{BEGIN; INSERT INTO growing SELECT g, repeat('.', 50) FROM generate_series(8, 20000) AS g;} . 'EXECUTE p(7);' x 70;
ok(!is_watched('EXECUTE p(7)', $cached), 'a cached plan on a small table is not watched');
for ([ off => qr/Seq Scan/ ], [ resolve => qr/Index/ ]) {
    my ($mode, $plan) = @$_;
    like($node->safe_psql('postgres', "SET pg_margin.mode = $mode; $cached $grown EXPLAIN EXECUTE p(7)"),
        $plan, "its plan once the table has grown, in $mode");
    $node->safe_psql('postgres', 'VACUUM ANALYZE growing');
}

my $by_key = 'SELECT pad FROM items WHERE shop = 2 AND shelf = 1';
ok(is_watched($by_key, "$by_key; CREATE INDEX ON items (shelf);"), 'an index on part of the key is a rival');
my $by_id = 'SELECT pad FROM items WHERE id = 7';
ok(is_watched($by_id, "$by_id; ALTER TABLE items DROP CONSTRAINT items_pkey;"), 'a dropped key is noticed');

done_testing();
