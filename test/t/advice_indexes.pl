# Advice names the index that a statement lacks, as a command that runs and that stock then uses.
use strict;
use warnings;

use MarginTest;
use Operator;
use Test::More;

my $node = start_node('index_advice', "pg_margin.trial_budget = '1min'");

sub sql { return $node->safe_psql('postgres', shift) }

sub ask {
    my ($query, $columns) = @_;
    return "SELECT $columns FROM pg_margin_advice(\$q\$$query\$q\$) WHERE cause = 'missing index';";
}

sub pages_read {
    my ($query) = @_;
    my $plan = sql("SET pg_margin.mode = off; EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) $query");
    my ($hit, $read) = $plan =~ /Shared Hit Blocks": (\d+),\s+"Shared Read Blocks": (\d+)/;
    return $hit + $read;
}

# Runs the cure, measures what it does for stock, and takes it back.
sub is_cured_by {
    my ($name, $query, $definition) = @_;
    my $cure = sql(ask($query, 'cure'));
    my ($index) = $cure =~ /\ACREATE INDEX CONCURRENTLY IF NOT EXISTS (\w+) ON public\.\Q$definition\E;\z/;
    ok $index, "$name: $definition" or return diag $cure;
    my $before = pages_read($query);
    sql($cure);
    cmp_ok 3 * pages_read($query), '<', $before, "$name: stock reads far less";
    is sql(ask($query, 'cure')), '', "$name: and lacks no index";
    return sql("DROP INDEX $index");
}

# Teams 1 to 10 wrote the oldest 3,000 notes and left.
sql(<<'END');
CREATE TABLE notes (note_id int PRIMARY KEY, team_id int NOT NULL, author varchar(20), sent boolean,
                    read_at date, score int, body text, extra json);
INSERT INTO notes
SELECT g, CASE WHEN g <= 3000 THEN 1 + g % 10 ELSE 11 + g % 80 END, 'author ' || g % 499, g % 1000 <> 0,
       CASE WHEN g % 1000 <> 1 THEN date '2024-01-01' + g % 300 END, g::bigint * 7919 % 30011, rpad(g::text, 150, '.'), '1'
FROM generate_series(1, 30000) g;
CREATE INDEX notes_team ON notes (team_id);
CREATE TABLE picks (score int, author text);
INSERT INTO picks SELECT g * 100, 'author ' || g FROM generate_series(1, 3) g;
VACUUM ANALYZE;
END

my $dormant = 'SELECT note_id, body FROM notes WHERE team_id = 7 ORDER BY note_id DESC LIMIT 3';
is_cured_by('a dormant tenant', $dormant, 'notes (team_id, note_id)');
like sql(ask($dormant, 'relation, advice')),
  qr/^notes\|An index on public\.notes \(team_id, note_id\) would serve: read 270\d\d rows, needs about 3\.$/,
  'the evidence is the rows that were read';

for (
    [ 'one plan only', q{SELECT body FROM notes WHERE author = 'author 7'}, 'notes (author)' ],
    [ 'a range', q{SELECT body FROM notes WHERE score BETWEEN 100 AND 9000 AND 'author 7' = author}, 'notes (author, score)' ],
    [ 'a list', 'SELECT body FROM notes WHERE score IN (1, 2, 3)', 'notes (score)' ],
    [ 'an exclusion list', $dormant =~ s/ORDER/AND note_id NOT IN (6, 16) ORDER/r, 'notes (team_id, note_id)' ],
    [ 'a queue', 'SELECT body FROM notes WHERE NOT sent ORDER BY score LIMIT 5', 'notes (score) WHERE NOT sent' ],
    [ 'a boolean test', 'SELECT body FROM notes WHERE sent IS NOT TRUE', 'notes (sent) WHERE sent IS NOT TRUE' ],
    [ 'a null test', 'SELECT body FROM notes WHERE read_at IS NULL AND score < 20000', 'notes (score) WHERE read_at IS NULL' ],
    [ 'mixed directions', 'SELECT body FROM notes ORDER BY read_at DESC NULLS LAST, score LIMIT 5', 'notes (read_at NULLS FIRST, score DESC)' ],
    [ 'max', 'SELECT max(score) FROM notes WHERE team_id = 50', 'notes (team_id, score)', 'DROP INDEX notes_team' ],
    [ 'a join', 'SELECT body FROM picks JOIN notes USING (score)', 'notes (score)' ],
    [ 'a subquery', 'SELECT (SELECT sum(length(body)) FROM notes n WHERE n.author = p.author) FROM picks p', 'notes (author)' ],
    [ 'a lateral limit',
        'SELECT * FROM picks p, LATERAL (SELECT body FROM notes n WHERE n.author = p.author ORDER BY note_id LIMIT 20) newest',
        'notes (author, note_id)' ])
{
    my ($name, $query, $definition, $setup) = @$_;
    sql($setup) if $setup;
    is_cured_by($name, $query, $definition);
}
sql('CREATE INDEX notes_team ON notes (team_id)');

for (
    [ 'most rows are wanted', 'SELECT body FROM notes WHERE sent' ],
    [ 'an index serves', 'SELECT body FROM notes WHERE team_id = 7' ],
    [ 'the table is small', 'SELECT * FROM picks WHERE score = 100' ],
    [ 'a pattern does the filtering', q{SELECT body FROM notes WHERE sent AND body LIKE '%2345.%'} ],
    [ 'an expression does', 'SELECT body FROM notes WHERE score + 1 = 7' ],
    [ 'either condition will do', 'SELECT body FROM notes WHERE score = 7 OR read_at IS NULL' ],
    [ 'another collation compares', q{SELECT body FROM notes WHERE author = 'author 7' COLLATE "POSIX"} ],
    [ 'the type has no B-tree', 'SELECT body FROM notes WHERE extra IS NULL' ],
    [ 'another aggregate needs every row', 'SELECT max(score), count(*) FROM notes' ],
    [ 'an outer join needs every row', 'SELECT count(body) FROM notes LEFT JOIN picks USING (score)' ],
    [ 'the table is a catalog', 'SELECT (SELECT count(*) FROM pg_attribute WHERE attnum = score) FROM picks' ])
{
    is sql(ask($_->[1], 'advice')), '', "no index where $_->[0]";
}

sql(<<'END');
CREATE DOMAIN yes_or_no AS boolean;
CREATE TABLE reports AS
SELECT g % 500 AS shelf, (g % 3 = 0)::yes_or_no AS is_filed, CASE WHEN g % 5000 = 0 THEN 'failed' END AS error,
       CASE WHEN g % 5000 <> 0 THEN ARRAY['1'::json] END AS parts,
       CASE WHEN g % 5000 = 0 THEN (SELECT string_agg(md5(g::text || n), '') FROM generate_series(1, 200) n) END AS dump
FROM generate_series(1, 30000) g;
ANALYZE reports;
END
is sql(ask("SELECT * FROM reports WHERE $_", 'cure')), '', "no index that could not be built or written to: $_"
  for 'error IS NOT NULL', 'parts IS NULL', q{dump = 'x'};
is_cured_by('a domain over boolean', 'SELECT * FROM reports WHERE shelf = 4 AND is_filed IS NOT TRUE', 'reports (shelf) WHERE is_filed IS NOT TRUE');

load_trap($node);
is sql(ask(trap_query(), 'advice')), '', 'nor one that exists, and that the planner passes over';
sql('ALTER TABLE scans ADD weight int; VACUUM ANALYZE scans');
is_cured_by('unless it could spare the table', trap_query() =~ s/note/weight/r, 'scans (depot, id) INCLUDE (weight)');
sql('DROP INDEX scans_depot_id');
like sql(ask(trap_query(), 'cure IS NULL, advice')), qr/^t\|.*\(depot, id\).* would pass it over/,
  'one that it would pass over is named, but is no cure';

my $by_author = q{SELECT body FROM notes WHERE author = 'author 7'};
my $name = qr/EXISTS notes_author_idx1 ON/;
$node->psql('postgres', 'CREATE UNIQUE INDEX CONCURRENTLY notes_author_idx ON notes (author)');
like sql(ask($by_author, 'cure')), $name, 'an invalid index does not count, but its name is taken';
sql('CREATE INDEX others ON notes (author) WHERE NOT sent');
like sql(ask($by_author, 'cure')), $name, 'nor does a partial index for other rows';
is sql(ask("$by_author AND NOT sent", 'cure')), '', 'which serves its own';
sql('DROP INDEX others, notes_author_idx');

sql(q{CREATE FUNCTION scored(text) RETURNS int IMMUTABLE LANGUAGE plpgsql
      AS $$ BEGIN RETURN (SELECT count(body) FROM notes WHERE author = $1 AND now() IS NOT NULL); END $$});
like sql(ask("$by_author AND score <> scored('author 8')", 'cure') . "SELECT scored('author 8')"),
  qr/\(author\);\n61\z/, 'a function that runs during planning never meets the index that is only imagined';

for ('UPDATE notes SET body = gen_random_uuid()', 'DELETE FROM notes', 'SELECT FROM notes') {
    like sql(ask("$_ WHERE author = 'author 7'" . (/SELECT/ ? ' FOR UPDATE' : ''), 'cure')), qr/\(author\);$/, $_;
}

# ---- Kinds of table ----

my $odd = qq{"My; ""schema"""."Odd\n-- } . 'é' x 26 . '"';
sql(qq{CREATE SCHEMA "My; ""schema"""; CREATE TABLE $odd AS SELECT score AS "select", sent AS "Sent, ""x""" FROM notes; ANALYZE $odd});
my $on_odd = qq{SELECT * FROM $odd WHERE "select" = 7 AND "Sent, ""x"""};
my $cure = sql(ask($on_odd, 'cure'));
sql($cure) for 1, 2;
is sql("SELECT count(*) FROM pg_index WHERE indrelid = '$odd'::regclass"), 1, 'names are quoted, and a cure can be repeated';
like plan_of($node, $on_odd), qr/Index/, 'and is used';

sql('CREATE MATERIALIZED VIEW summary AS SELECT score, body FROM notes; ANALYZE summary; CREATE VIEW shown AS TABLE summary');
is_cured_by('a materialized view under a view', 'SELECT * FROM shown WHERE score = 7', 'summary (score)');

my $on_temporary = 'SELECT * FROM mine WHERE score = 7';
like sql('BEGIN; CREATE TEMP TABLE mine AS SELECT score FROM notes; ANALYZE mine;'
      . ask($on_temporary, 'cure') =~ s/;$/ \\gset\n/r
      . "\\echo :cure\n:cure\nEXPLAIN $on_temporary"),
  qr/^CREATE INDEX IF NOT EXISTS mine_score_idx ON pg_temp\.mine \(score\);\n.*mine_score_idx/s, 'a temporary table';

sql(<<'END');
CREATE TABLE parted (id int, score int, sent boolean) PARTITION BY RANGE (id);
CREATE TABLE early PARTITION OF parted FOR VALUES FROM (0) TO (15000);
CREATE TABLE late (sent boolean, dropped int, score int, id int);
ALTER TABLE late DROP dropped;
ALTER TABLE parted ATTACH PARTITION late DEFAULT;
INSERT INTO parted SELECT note_id, score, sent FROM notes;
ANALYZE parted;
END
my $on_parted = 'SELECT * FROM parted WHERE sent ORDER BY score LIMIT 3';
like sql(ask($on_parted, 'relation, advice')), qr/^parted\|.* read 30000 rows.* blocks writes/,
  'the partitions of a table count together';
like sql(ask($on_parted =~ s/parted/late/r, 'cure')), qr/CONCURRENTLY .* ON public\.late \(score\) WHERE sent;/,
  'unless the statement names one';
$cure = sql(ask($on_parted, 'cure'));
like $cure, qr/^CREATE INDEX IF NOT EXISTS parted_score_\w+ ON public\.parted \(score\) WHERE sent;$/, 'their parent gets the index';
sql($cure);
like plan_of($node, $on_parted), qr/early_score_idx.*late_score_idx/s, 'and all use it';

# ---- Who asks ----

sql(<<'END');
CREATE ROLE tenant;
CREATE TABLE secured AS TABLE notes;
ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON secured USING (author = 'author 7');
GRANT SELECT ON secured TO tenant;
ANALYZE secured;
END
like sql('SET ROLE tenant;' . ask('SELECT body FROM secured', 'cure')), qr/ON public\.secured \(author\);$/,
  "a policy's column is named, and its value is not";

like sql('SET max_parallel_workers_per_gather = 2; SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0;'
      . ask('SELECT body FROM notes ORDER BY score LIMIT 5', 'cure')), qr/\(score\);$/, 'a parallel plan';

my $for_dormant = qr/^CREATE INDEX CONCURRENTLY .* \(team_id, note_id\);$/m;
flag_and_review($node, $dormant);
like sql('SELECT cure FROM pg_margin_review(' . queryid_of($node, $dormant) . ')'), $for_dormant, 'a review gives the cure';
sql('SELECT pg_margin_reset()');
sql(BACKGROUND . "SET pg_margin.min_cost = 0; SET pg_margin.error_bound = 1; SET pg_margin.io_error_bound = 1; $dormant");
drain($node);
like sql('SELECT cure FROM pg_margin_violations'), $for_dormant, 'and so does the worker';

my $by_setting = q{SELECT note_id, body FROM notes WHERE team_id = current_setting('app.team')::int ORDER BY note_id DESC LIMIT 3};
sql('SELECT pg_margin_reset()');
sql('SET pg_margin.mode = resolve; SET pg_margin.learning_share = 1; SET pg_margin.debug_page_time = 0.1;'
      . join '', map { "SET app.team = $_; $by_setting;" } (20) x 3, (7, (20) x 9) x 6);
like sql('SELECT cure FROM (SELECT DISTINCT queryid FROM pg_margin_decisions) checked, pg_margin_review(queryid)'), $for_dormant,
  'where a setting names the tenant, a review repeats a call that was rescued';

done_testing;
