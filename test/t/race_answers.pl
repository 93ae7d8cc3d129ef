# A rival that returns other rows never wins, and one that may differ is not suspected.
use strict;
use warnings;

use MarginTest;
use Operator;
use Test::More;

my $node = start_node('answers', WHOLE_RACES, 'pg_margin.trial_budget = 1min', 'pg_margin.search_budget = 1min');
load_trap($node);

sub sql { return $node->safe_psql('postgres', shift) }

sub define_kept {
    return sql("CREATE OR REPLACE FUNCTION kept(id int) RETURNS boolean IMMUTABLE COST 0.001 LANGUAGE plpgsql
                AS 'BEGIN RETURN $_[0]; END'");
}

# The index lacks scan 45000, though its predicate now holds for it.
define_kept('id <> 45000');
sql('DROP INDEX scans_depot_id; CREATE INDEX scans_depot_id ON scans (depot, id) WHERE kept(id)');
define_kept('true');

my $query = 'SELECT id, length(note) FROM scans WHERE depot = 0 AND kept(id) ORDER BY id DESC LIMIT 1';

sub answers {
    my ($statement, $setup) = @_;
    sql('SELECT pg_margin_reset()');
    my %seen;
    for (1 .. 4) {
        $seen{ sql("$setup $statement") } = 1;
        drain($node);
    }
    return join ' or ', sort keys %seen;
}

is answers($query, RESOLVE),    '45000|40', 'a rival with other sort keys never runs for real';
is answers($query, BACKGROUND), '45000|40', 'nor after a race in the worker';
is answers($query, RESOLVE . 'SET pg_margin.min_cost = 0;'), '45000|40', 'nor when the default plan has yet to run';

answers($query, RESOLVE . 'SET enable_seqscan = off; SET enable_bitmapscan = off;');
is sql('SELECT outcome, reason, rival_ms FROM pg_margin_violations'),
  'measured|a rival returned other rows than the default plan|', 'the record says why it lost';

sql('REINDEX INDEX scans_depot_id');
answers($query, RESOLVE);
ok gets_winner($node, $query), 'with the index rebuilt, the same rival wins';

# Each index gives the rows in another order, and equal values differ in their bytes.
sql(<<'END');
CREATE TABLE things AS
SELECT g AS id, -g AS back, g % 7 AS kind, 10::float8 ^ (g % 19) / 3 AS weight,
       round(g % 3, g % 5) AS price, ('a' || repeat(' ', g % 3))::bpchar AS code, repeat('x', g) AS words, point(g, g) AS spot
FROM generate_series(1, 600) AS g;
CREATE INDEX ON things (id);
CREATE INDEX ON things (back);
ANALYZE things;
CREATE VIEW some_things AS SELECT * FROM things WHERE id > 0 AND back < 0;
CREATE FUNCTION any_thing() RETURNS SETOF int STABLE LANGUAGE sql AS 'SELECT id FROM some_things LIMIT 1';
CREATE FUNCTION luck() RETURNS text STABLE LANGUAGE plpgsql AS 'BEGIN RETURN gen_random_uuid(); END';
END

# A plan that is out of the race has no time.
sub suspects {
    my $statement = shift;
    return sql("SELECT count(*) FILTER (WHERE ms IS NULL), count(*) > 1 FROM pg_margin_explain(\$q\$$statement\$q\$, run_trials => true)");
}

for my $statement (
    'SELECT * FROM some_things',
    'SELECT id FROM some_things LIMIT 5',
    'SELECT id FROM some_things OFFSET 5',
    'SELECT kind, id FROM some_things ORDER BY kind LIMIT 5',
    'SELECT DISTINCT ON (kind) kind, id FROM some_things',
    'SELECT id, row_number() OVER () FROM some_things',
    'SELECT count(*), sum(weight), avg(weight), array_agg(id), string_agg(id::text, $$,$$), json_agg(id)::text FROM some_things',
    'SELECT kind FROM some_things GROUP BY kind HAVING (array_agg(id))[1] < 300',
    'SELECT unnest((array_agg(id))[1:(array_agg(id))[1]]) FROM some_things',
    'SELECT price, price::text, count(*) FROM some_things GROUP BY price',
    'SELECT price FROM some_things GROUP BY price HAVING scale(price) > 1',
    'SELECT max(price), max(price)::text FROM some_things',
    'SELECT price::text FROM (SELECT DISTINCT price FROM some_things) AS s',
    'SELECT price::text FROM (SELECT price FROM some_things UNION SELECT 7) AS s',
    'SELECT code, octet_length(code) FROM some_things GROUP BY code',
    'SELECT id FROM (SELECT id FROM some_things LIMIT 5) AS s WHERE id < 300',
    'WITH s AS (SELECT id, rank() OVER (ORDER BY kind), row_number() OVER () AS n FROM some_things) SELECT id FROM s WHERE n = 1',
    'SELECT ARRAY(SELECT id FROM some_things)::text',
    'SELECT * FROM any_thing() AS a, some_things AS t WHERE t.id < a',
    'SELECT id, luck() FROM some_things')
{
    is suspects($statement), '0|t', "no plan is suspected in: $statement";
}

sql('DROP INDEX things_back_idx');
define_kept('id <> 300');
sql('CREATE INDEX ON things (back) WHERE kept(id)');
define_kept('true');
for my $columns ('sum(price + 1)', 'max(words), count(*), sum(weight)', 'spot', 'row_number() OVER ()') {
    like suspects("SELECT $columns FROM some_things WHERE kept(id)"), qr/^[1-9]/,
      "a missing row shows in $columns";
}

done_testing;
