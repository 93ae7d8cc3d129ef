# An operator pins a plan without a race, and it holds through whatever leaves it possible.
use strict;
use warnings;

use MarginTest;
use Operator;
use Test::More;

my $node = start_node('force', "shared_preload_libraries = 'pg_stat_statements, pg_margin'",
    'pg_margin.mode = resolve', 'pg_margin.trial_budget = 0');
load_trap($node);
sub sql { return $node->safe_psql('postgres', shift) }
sql('CREATE EXTENSION pg_stat_statements; CREATE ROLE app; CREATE ROLE stranger; GRANT SELECT ON scans TO app');

my $query  = trap_query();
my $winner = '/*+ IndexScan(scans scans_depot_id) */';
my $pins   = q{FROM pg_margin_verdicts WHERE state = 'pinned'};

sub force { return sql("SELECT pg_margin_force(\$q\$$_[0]\$q\$, '$_[1]' @{[ $_[2] // '' ]})") }
sub start_over { return sql("SELECT pg_margin_release(queryid) $pins; SELECT pg_margin_reset(), pg_stat_statements_reset()") }
sub counted_id { return sql(q{SELECT DISTINCT queryid FROM pg_stat_statements WHERE query ~ '^SELECT id, note'}) }

is "'@{[ force($query, $winner) ]}'", queryid_of($node, $query), 'force returns the query id';
ok gets_winner($node, $query), 'the statement gets the plan';
ok gets_winner($node, trap_query(1)), '... for any constants';
is sql("SELECT reason, hint, any_constants, query $pins"), "an operator forced it|$winner|t|$query", 'the view shows it';
is status($node, 'trials'), 0, 'there was no race';
ok gets_winner($node, $query, "$_;"), "it holds after $_" for "SET work_mem = '77MB'", 'SET random_page_cost = 1', 'SET jit = on';
like sql("EXPLAIN DECLARE c CURSOR FOR $query"), qr/depot_id/, '... and for a cursor';
is sql("SELECT pg_margin_release(queryid) $pins"), 1, 'it can be released';
ok !gets_winner($node, $query), "... which brings back the planner's plan";
is sql('SELECT count(*) FROM pg_margin_verdicts'), 0, '... and leaves no verdict';

force($query, ' IndexScan ( scans  scans_depot_id )', ', false');
ok gets_winner($node, $query, "SET work_mem = '77MB';"), 'a pin for its constants holds under other settings too';
ok !gets_winner($node, $query =~ s/LIMIT 5/LIMIT 6/r), '... and not for other constants';

start_over();
like error_of($node, "SELECT pg_margin_$_->[0]"), $_->[1], "$_->[0] is refused" for (
    [ "force('$query', 'HashJoin(a b)')",         qr/22023: no plan.*IndexScan\(scans scans_pkey\)/s ],
    [ "force('$query', '')",                      qr/22023: no plan/ ],
    [ "force('$query', NULL)",                    qr/22004: hint must not be null/ ],
    [ "force('$query', '$winner', NULL)",         qr/22004: any_constants/ ],
    [ "force(NULL::text, '$winner')",             qr/22004: query/ ],
    [ "force('SELEC 1', '$winner')",              qr/42601/ ],
    [ "force('VACUUM', '$winner')",               qr/22023: VACUUM/ ],
    [ "force('@{[ trap_query('$1') ]}', '$winner', false)", qr/55000: .*constants are not known/ ],
    [ "force(42, '$winner')",                     qr/42704: query id 42 is not known/ ],
    [ "force(0, '$winner')",                      qr/42704/ ],
    [ 'freeze(42)',                               qr/42704/ ],
    [ 'freeze(0)',                                qr/42704/ ]);
like error_of($node, "SET ROLE stranger; SELECT pg_margin_force('$query', '$winner')"), qr/42501/, 'a role must be allowed to run it';
like error_of($node, "SET ROLE stranger; SELECT pg_margin_freeze(userid => 'app'::regrole)"), qr/42501/, '... and speaks for itself alone';
is sql("SELECT count(*) $pins"), 0, 'none of them changed anything';
like error_of($node, "SET pg_margin.mode = observe; SELECT pg_margin_force('$query', '$winner')"), qr/NOTICE.*only where.*resolve/,
  'outside resolve, a notice says that the pin is idle';

start_over();
force(trap_query('$1'), $winner);
for my $mode (qw(auto force_generic_plan force_custom_plan)) {
    my $plans = sql("SET plan_cache_mode = $mode; PREPARE q AS @{[ trap_query('$1') ]};" . 'EXPLAIN (ANALYZE) EXECUTE q (0);' x 8);
    is scalar(() = $plans =~ /scans_depot_id/g), 8, "a statement with a parameter is forced under $mode";
}

for my $case ([ 'pg_stat_statements', 'SET pg_margin.mode = off' ], [ 'the store', 'SET pg_margin.min_cost = 0' ]) {
    start_over();
    sql("$case->[1]; SET ROLE app; $query");
    is sql("SELECT pg_margin_force(@{[ counted_id() ]}, '$winner')"), 1, "a query id from $case->[0] will do";
    sql("SET ROLE app; $query");
    ok gets_winner($node, $query, 'SET ROLE app;'), '... for the role that ran it';
    is sql("SELECT userid::regrole, query, hint $pins"), "app|$query|$winner", '... and the view shows its text';
}
is force(counted_id(), $winner), counted_id(), 'a query id may come in quotes';
start_over();
sql("SET ROLE app; $query");
force($query, $winner);
ok gets_winner($node, $query, 'SET ROLE app;'), "a superuser's force by text is for the roles that run it";

# What a pin survives, and what it does not.
start_over();
my $star = $query =~ s/id, note/*/r;
force($star, $winner);
for my $change (
    'ALTER TABLE scans ADD COLUMN extra int',
    'ALTER TABLE scans ALTER depot TYPE bigint; ANALYZE scans',
    'CREATE INDEX better ON scans (depot, id DESC) WHERE depot = 0',
    'CREATE TABLE fresh AS TABLE scans; DROP TABLE scans; ALTER TABLE fresh RENAME TO scans; GRANT SELECT ON scans TO app;'
    . 'ALTER TABLE scans ADD PRIMARY KEY (id), ALTER id SET STATISTICS 500; CREATE INDEX scans_depot_id ON scans (depot, id); VACUUM ANALYZE scans')
{
    sql($change);
    like plan_of($node, $star), qr/scans_depot_id/, 'a pin survives ' . substr $change, 0, 40;
}
ok !gets_winner($node, $query), '... and steers no other statement';
is sql("SELECT pg_margin_release(@{[ queryid_of($node, $star) ]})"), 1, '... and can be released by the new query id';
force($star, $winner);

sub reason_after { plan_of($node, $star, shift); return sql("SELECT reason $pins") }
like reason_after('SET enable_indexscan = off;'), qr/lapsed: the session's settings/, 'it lapses under a setting that forbids its plan';
like reason_after('DROP INDEX scans_depot_id;'), qr/lapsed: an index/, '... and without its index';
ok $node->log_contains(qr/event=lapsed/), '... as the log says';
is reason_after('CREATE INDEX scans_depot_id ON scans (depot, id);'), 'an operator forced it', 'it holds again when that is back';

start_over();
force($star =~ s/BY id/BY 1/r, '/*+ SeqScan(scans) */');
sql($star =~ s/BY id/BY 3/r);
is sql("SELECT calls $pins"), 0, 'a statement that sorts by another column is another statement';

start_over();
my $lookup = 'SELECT note FROM scans WHERE id = ';
my $plans  = sql("PREPARE q (bigint) AS $lookup\$1;" . 'EXECUTE q (1);' x 7
      . "SELECT FROM pg_margin_force('$lookup -5', 'SeqScan(scans)'); EXPLAIN EXECUTE q (1)");
like $plans, qr/Seq Scan/, "a force with constants reaches a key lookup's cached plan with a parameter";
force("SELECT note FROM scans WHERE id IN (1, 2)", 'SeqScan(scans)');
like plan_of($node, 'SELECT note FROM scans WHERE id IN (3, 4, 5)'), qr/Seq Scan/, '... and a list of any length';
like error_of($node, "SELECT pg_margin_force('$query', '$winner')"), qr/NOTICE.*for role .* only/, 'a superuser is told if it is for no other role';

start_over();
sql('CREATE VIEW plain_scans AS SELECT id, depot, note FROM scans');
force($query =~ s/scans/plain_scans/r, $winner);
sql('CREATE OR REPLACE VIEW plain_scans AS SELECT id, depot, note FROM scans LEFT JOIN pg_am ON oid = id::oid');
ok gets_winner($node, $query =~ s/scans/plain_scans/r), 'a pin survives a change of its view';

start_over();
my $busy = trap_query(1);
force($busy, '/*+ SeqScan(scans) */');
sql("$busy;" x 3);
is sql("SELECT calls, time_lost_ms > 30 $pins"), '3|t', 'a pin that does harm stays, and shows it';

# New statistics turn a join around.
sql(<<'END');
CREATE TABLE shops (id int PRIMARY KEY, open boolean);
CREATE TABLE sales (shop int, amount int);
CREATE INDEX ON sales (shop);
INSERT INTO shops SELECT g, g = 1 FROM generate_series(1, 1000) AS g;
INSERT INTO sales SELECT 1 + g % 1000, g FROM generate_series(1, 20000) AS g;
END
sub join_query { return 'SELECT sum(amount) FROM shops JOIN sales ON shop = id WHERE open AND amount > ' . shift }
sub open_shops { return sql("UPDATE shops SET open = id <= $_[0]; ANALYZE shops, sales") }

for my $case ([ 'every known statement', 'SET pg_margin.min_cost = 0', sub { '' } ],
    [ 'one that only pg_stat_statements knows', 'SET pg_margin.mode = off',
        sub { sql(q{SELECT queryid FROM pg_stat_statements WHERE query ~ '^SELECT sum'}) } ])
{
    my ($name, $setup, $argument) = @{$case};
    open_shops(1);
    start_over();
    sql("$setup;" . join_query(0));
    my $before = plan_of($node, join_query(0), 'SET pg_margin.mode = off;');
    is sql("SELECT pg_margin_freeze(@{[ $argument->() ]})"), 1, "freeze takes $name";
    sql(join_query(0));
    open_shops(1000);
    isnt plan_of($node, join_query(0), 'SET pg_margin.mode = off;'), $before, "... new statistics flip stock's plan";
    is plan_of($node, join_query(1)) =~ s/> 1/> 0/r, $before, '... and not the frozen one';
    like sql("SELECT reason, hint $pins"), qr/^an operator froze it\|.*NestLoop/, '... as the view says';
}
sql("SELECT pg_margin_release(queryid) $pins");
like plan_of($node, join_query(1)), qr/Hash Join/, 'a release thaws it';

# Depot 0 gets the primary key, and one that has no scans the other index.
sub plans_of_depots { return join ' ', map { gets_winner($node, trap_query($_)) } @_ }
start_over();
sql(join ';', map { trap_query($_) } 0, 0, 0);
sql('SELECT pg_margin_freeze()');
is plans_of_depots(0, 5000), '0 1', 'a freeze leaves other constants their own plan';
sql('ANALYZE scans');
is plans_of_depots(0, 6000), '0 1', '... also under new statistics';
like plan_of($node, trap_query(6000), 'SET cpu_index_tuple_cost = 1e5;'), qr/Index Scan/, '... and lets them have no third';

start_over();
settle($node, $query, 'SET pg_margin.trial_budget = 10000;');
like error_of($node, 'SELECT pg_margin_freeze()'), qr/NOTICE.*only for the constants that are known/, 'a verdict is frozen for its own constants';
is gets_winner($node, $query) . gets_winner($node, $query =~ s/LIMIT 5/LIMIT 6/r), '10', '... and not for others';

for my $odd ("SELECT depot + 1 FROM scans WHERE id < 9 GROUP BY depot + 1", "SELECT depot FROM scans WHERE id < 9 AND now() > date '2020-01-01'") {
    start_over();
    sql("SET pg_margin.mode = off; $odd");
    my $id = sql(q{SELECT queryid FROM pg_stat_statements WHERE query ~ '^SELECT depot'});
    sql("SELECT pg_margin_freeze($id); $odd");
    is sql("SELECT query, calls $pins"), "$odd|1", "pg_stat_statements's text need not be SQL: $odd";
}
is sql(q{SELECT pg_margin_force(queryid, 'SeqScan(scans)') FROM pg_stat_statements WHERE query ~ '^SELECT depot'}), 1, '... even for a force';

start_over();
sql("SET pg_margin.learning_share = 0.25; SET pg_margin.min_cost = 0; SELECT note FROM scans WHERE id < 3");
is sql('SELECT pg_margin_freeze()'), 1, 'a quick statement whose check has to wait is known all the same';

sql(<<'END');
CREATE TABLE events (day int, kind int) PARTITION BY RANGE (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (10);
CREATE TABLE events_2 PARTITION OF events FOR VALUES FROM (10) TO (20);
CREATE INDEX events_kind ON events (kind);
INSERT INTO events SELECT 1, g FROM generate_series(1, 20000) AS g;
ANALYZE events;
END
my $of_kind = 'SELECT sum(day) FROM events WHERE kind = 7';
start_over();
sql("SET pg_margin.min_cost = 0; $of_kind; SELECT pg_margin_freeze(); UPDATE events SET kind = 7; ANALYZE events");
like plan_of($node, $of_kind), qr/Index Scan using events_1/, 'an empty partition does not let the others flip';

my $latest = 'SELECT latest FROM shops, LATERAL (SELECT max(id) AS latest FROM scans WHERE depot = shops.id) AS l WHERE shops.id < 3';
start_over();
sql("ANALYZE shops; SET pg_margin.min_cost = 0; $latest; SELECT pg_margin_freeze()");
my $frozen = plan_of($node, $latest);
is plan_of($node, $latest, 'SET random_page_cost = 100; SET cpu_index_tuple_cost = 1;') . sql("SELECT reason $pins"),
  $frozen . 'an operator froze it', 'a join to a maximum can be held';

done_testing();
