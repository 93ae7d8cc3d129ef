# pg_margin_events and the log tell what changed, when, and who did it.
use strict;
use warnings;

use Detour;
use Operator qw(queryid_of);
use PostgreSQL::Test::Utils;
use Test::More;

my $node  = start_detour_node('events', 'pg_margin.max_classes = 40');
my $query = newest();
my $id    = queryid_of($node, $query);
my $since = '-infinity';
my $read  = 0;

sub sql { return $node->safe_psql('postgres', shift) }

# The events since the last call.
sub news {
    my $columns = shift // 'event';
    my $rows    = sql("SELECT $columns FROM pg_margin_events WHERE at > '$since'");
    $since = sql('SELECT now()');
    return $rows =~ s/\n/ /gr;
}

sub logged {
    my $text = slurp_file($node->logfile, $read);
    $read += length $text;
    return join "\n", $text =~ /LOG:  (pg_margin event=.*)/g;
}

sql('CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN; CREATE ROLE watcher LOGIN IN ROLE pg_monitor');

# ---- A verdict's life ----

learn($node, $query);
like(
    news("event, queryid = $id, userid::regrole = user::regrole, actor, before_ms > 5 * after_ms, detail"),
    qr/^adopted\|t\|t\|\|t\|it won a race; [\d.]+ ms before, [\d.]+ ms after; index parcels_depot instead of parcels_pkey; with sort$/,
    'a verdict is adopted once, with its times and its plan');
like(logged(), qr/^pg_margin event=adopted queryid=-?\d+ userid=10 dbid=\d+ before_ms=\S+ after_ms=\S+ detail="it won[^"]+"$/,
    '... and the log has it');

routes($node, action(rival_for_real => 'SELECT work(9)') . "$query;" x 3);
like(news('event, before_ms > after_ms, detail'), qr/^withdrawn\|t\|it ran slower/, 'it is withdrawn');

forget($node);
learn($node, $query);
is(news(), 'reset adopted', 'a reset keeps the history');
logged();
errors_of($node, action(rival_for_real => 'SELECT 1 / 0') . $query);
like(news('event, detail'), qr/^suspended\|an execution raised an error/, 'an error suspends it');
like(logged(), qr/^pg_margin event=suspended/, '... which is logged during the abort');

# ---- An operator ----

forget($node);
learn($node, $query, 'SET ROLE ann;');
news();
logged();
my (undef, undef, $heard) = $node->psql('postgres',
    "SET client_min_messages = log; SET ROLE ann;" . "SELECT pg_margin_pin($id); SELECT pg_margin_release($id);" x 2);
is(news('event, actor'), 'pinned|ann released|ann pinned|ann released|ann', 'pins and releases name their actor');
is(scalar(() = logged() =~ /actor="ann"/g), 4, '... and each is logged, whatever the interval');
is($heard, '', '... but not to the client');

sql("SELECT pg_margin_pin($id, any_constants => true)");
like(news('event, userid::regrole, actor = user, detail'), qr/^pinned\|ann\|t\|.*for any constants/,
    "the actor need not be the statement's role");

my $seen = "SELECT count(*), count(queryid), count(detail) FROM pg_margin_events WHERE userid = 'ann'::regrole";
is(sql("SET ROLE $_; $seen"), '6|6|6', "$_ reads ann's events") for qw(ann watcher);
is(sql("SET ROLE bob; $seen"), '6|0|0', 'another role sees that they happened, and no more');

my $history = sql('TABLE pg_margin_events');
logged();
$node->restart;
is(sql('TABLE pg_margin_events'), $history, 'a restart keeps the history, and adds nothing to it');
is(sql("SET ROLE bob; $seen"), '6|0|0', '... nor shows more of it');
routes($node, "SET ROLE ann; $query");
is(news() . logged(), '', 'running what the files hold is no event');
sql("SELECT pg_margin_release($id)");

news();
sql("SET ROLE ann; SELECT pg_margin_$_($id)") for qw(reject exclude release release);
is(news('event, actor'), 'rejected|ann withdrawn|ann excluded|ann released|ann', 'each other command is an event, if it acts');
errors_of($node, 'SET ROLE bob; SELECT pg_margin_exclude(1, 10); SELECT pg_margin_pin(1); SELECT pg_margin_reset()');
is(news(), '', 'one that is refused is none');

forget($node);
news();
my $untried = 'SET pg_margin.trial_budget = 0;';
routes($node, $untried . "$query;" x 3);
sql("SELECT pg_margin_force(${id}::bigint, 'IndexScan(parcels parcels_depot)')");
like(news('event, actor = user, before_ms > 30, detail'), qr/^forced\|t\|t\|an operator forced it, for any constants.*parcels_depot/,
    'a force is one event');
routes($node, "$query; DROP INDEX parcels_depot;" . "$query;" x 3 . "CREATE INDEX parcels_depot ON parcels (depot);" . "$query;" x 3);
like(news('event, actor, detail'), qr/^lapsed\|\|the pin has lapsed: an index[^|]* restored\|\|the pin is in force again[^|]*$/,
    'its lapse and its return are one each');
sql("SELECT pg_margin_release($id); SELECT pg_margin_freeze($id); SELECT pg_margin_release($id)");
is(news('event, actor = user'), 'released|t frozen|t released|t', 'so is a freeze');

# ---- The planner ----

my $observe = 'SET pg_margin.mode = observe; SET pg_margin.min_cost = 0;';
sql('CREATE TABLE pairs AS SELECT g AS id, g % 1000 AS a FROM generate_series(1, 20000) AS g;
     CREATE INDEX pairs_a ON pairs (a); ANALYZE pairs');
my $repeated = 'SELECT max(id) FROM pairs WHERE a = 7;';
sub unrepeated { return join '', map { "SELECT min(id) FROM pairs WHERE a = $_;" } @_ }

sql($observe . $repeated x 2 . unrepeated(1 .. 20));
news();
logged();
sql('DROP INDEX pairs_a');
sql($observe . $repeated x 6);
like(
    news('event, after_ms > before_ms, detail'),
    qr/^flipped\|t\|.*same constants.* ms before, .* ms after; sequential scan of pairs instead of index pairs_a$/,
    'a flip is told once, with both plans and their times');
sql($observe . unrepeated(21 .. 40));
like(news('event, detail'), qr/^flipped\|.*most calls.*instead of index pairs_a$/, 'so is one of constants that never repeat');

sql('CREATE INDEX pairs_a ON pairs (a)');
logged();
sql($observe . $repeated);
is(news(), 'flipped', 'the flip back is an event');
is(logged(), '', '... which the log leaves out within its interval');

sql($observe . join '', map { 'SELECT sum(id) FROM pairs WHERE a < ' . ($_ % 3 ? -$_ : 900 + $_) . ';' } 1 .. 60);
is(news(), '', 'constants that get different plans are no flip');

# ---- Rescues ----

forget($node);
news();
my $rescuing = 'SET pg_margin.rescue = on; SET pg_margin.debug_rescue_at = 1;';
routes($node, $rescuing . join '', map { newest("0 AND id > -$_") . ';' } 1 .. 12);
cmp_ok(status($node, 'rescues'), '>', 5, 'many runs are rescued');
is(sql("SELECT count(*), bool_and(after_ms > 0) FROM pg_margin_events WHERE event = 'rescued'"), '5|t',
    '... and the first few are events');

# ---- Room ----

my $kept   = "SELECT count(*) FROM pg_margin_events WHERE event IS DISTINCT FROM 'reset' OR actor <> 'bob'";
my $before = sql($kept);
sql('GRANT EXECUTE ON FUNCTION pg_margin_reset TO bob');
sql('SET ROLE bob; SELECT count(pg_margin_reset(queryid => g)) FROM generate_series(1, 1000) AS g');
cmp_ok(sql('SELECT count(*) FROM pg_margin_events'), '<=', 100, 'the history is bounded');
is(sql($kept), $before, "one role's flood pushes out nobody else's events");
is(sql("SELECT max(queryid) FROM pg_margin_events WHERE actor = 'bob'"), 1000, '... and keeps its own latest');

$kept   = "SELECT count(*) FROM pg_margin_events WHERE actor IS NOT NULL";
$before = sql($kept);
routes($node, $rescuing . join '', map { (newest(0 . ' AND id > 0' x $_) . ';') x 5 } 2 .. 31);
cmp_ok(sql("SELECT count(*) FROM pg_margin_events WHERE event = 'rescued'"), '<=', 25, 'rescues have room of their own');
is(sql($kept), $before, '... and push out no command');

done_testing();
