# No plan is steered onto or off a scan that may be approximate. extension_pgvector.pl has the real kind.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use Test::More;

my $node = start_node('inexact');
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE docs AS SELECT g AS id, ARRAY[g % 2] AS tags, rpad('x', 100) AS pad FROM generate_series(1, 90000) AS g;
CREATE INDEX docs_tags ON docs USING gin (tags);
-- The planner takes the condition on id for a narrow one, and the walk that it picks is long.
CREATE TABLE posts AS SELECT g AS id, ARRAY[(g <= 5000)::int] AS tags, rpad('x', 100) AS pad FROM generate_series(1, 90000) AS g;
ALTER TABLE posts ADD PRIMARY KEY (id);
CREATE INDEX posts_tags ON posts USING gin (tags);
VACUUM ANALYZE;
SQL

my $fuzzy = 'SET gin_fuzzy_search_limit = 100;';
my $count = q{SELECT count(pad) FROM docs WHERE tags && '{0,1}';};
for my $runner (qw(session background)) {
    my $setup = "SELECT pg_margin_reset() \\gset\n" . RACE_ALL . "SET pg_margin.trial_runner = $runner; $fuzzy";
    $node->safe_psql('postgres', $setup . $count x 3);
    worker_catches_up($node);
    is($node->safe_psql('postgres', RACE_ALL . $fuzzy . $count x 5), join("\n", (90000) x 5), "$runner: every row is counted");
}
is($node->safe_psql('postgres', "$fuzzy SELECT count(*) FROM pg_margin_explain(\$\$$count\$\$) WHERE plan ~ 'docs_tags'"),
    0, 'the index is no rival');

$node->safe_psql('postgres', RACE_ALL . $fuzzy . q{SELECT count(pad) FROM posts WHERE tags && '{1}'});
is(skipped($node, 'inexact_scan'), 1, 'a statement that stock runs approximately is left alone');

my $newest = q{SELECT id FROM posts WHERE tags && '{1}' ORDER BY id DESC LIMIT 1};
my $plans = $node->safe_psql('postgres',
    RESOLVE . "PREPARE p AS $newest;" . 'EXECUTE p;' x 5 . "EXPLAIN EXECUTE p; $fuzzy EXPLAIN EXECUTE p");
is("@{[ $plans =~ /posts_(tags|pkey)/g ]}", 'tags pkey', 'a cached winner on the index goes when the limit is set');

done_testing();
