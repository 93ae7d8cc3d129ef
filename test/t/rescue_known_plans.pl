# A class keeps a few good plans, and they rescue each other as tenants, statistics and data change.
use strict;
use warnings;

use Test::More;
use Traffic;

my $node = start_traffic_node('known');
my $slow = newest_notes();
my ($stock) = on_stock($node, '', $slow);

sub sql { return $node->safe_psql('postgres', shift) }

sub verdict { return sql("SELECT $_[0] FROM pg_margin_verdicts") }

# ---- What learns as one statement ----

# The worker's runner tries only known plans, so a rescue under it shows what was shared.
sub learn_as_one {
    my ($name, $setup, $first, @others) = @_;
    forget($node);
    my @scripts = ($first, map { "SET pg_margin.trial_runner = background; $_" } @others);
    my @stock   = on_stock($node, $setup, @scripts);
    my @calls   = calls($node, $setup, @scripts);
    is answers(@calls), answers(@stock), "$name: the answers are stock's";
    is join(' ', grep { $calls[$_]{own} > $stock[$_]{pages} / 5 } 0 .. $#calls), '', '... and all gain from the first call';
    return;
}

learn_as_one('fresh constants', '', map { newest_notes($_) } 1 .. 6);
learn_as_one('a tenant from a setting', '',
    map { "SET app.team = $_; " . newest_notes(q{current_setting('app.team')::int}) } 1 .. 6);
learn_as_one('lists of any length', '', map { newest_notes('1 AND id NOT IN (' . join(', ', 1 .. $_) . ')') } 2 .. 7);

sql(<<'END');
CREATE ROLE tenant;
CREATE POLICY own ON notes USING (team = current_setting('app.team')::int);
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
END
learn_as_one('a tenant from a policy', 'SET ROLE tenant',
    map { "SET app.team = $_; SELECT id FROM notes ORDER BY id DESC LIMIT 5" } 1 .. 6);
learn_as_one(
    'a temporary table that is created again', 'SET client_min_messages = warning',
    map {
            "DROP TABLE IF EXISTS chosen; CREATE TEMP TABLE chosen AS SELECT $_ AS team; "
          . newest_notes('(SELECT team FROM chosen)')
    } 1 .. 6);

forget($node);
my @mixed = map { "SET app.team = $_; " . newest_notes(q{current_setting('app.team')::int}) } map { ($_, 11, 11) } 1 .. 10;
my @stock = on_stock($node, '', @mixed);
my @calls = calls($node, '', @mixed);
is answers(@calls), answers(@stock), "busy and dormant tenants in turn get stock's answers";
cmp_ok pages(@calls), '<', pages(@stock) / 5, '... in a fifth of the time';
is join(' ', grep { $calls[$_]{pages} > 2 * $stock[$_]{pages} + 5 / PAGE_MS } 0 .. $#calls), '',
  '... and none takes over twice its time and 5 ms';

# ---- Verdicts that the data has overtaken ----

sub after_return {
    my ($setup, $notes, $count) = @_;
    sql('VACUUM notes');
    forget($node);
    calls($node, $setup, ($slow) x 5);
    worker_catches_up($node) or die 'the worker is stuck';
    verdict('state') eq 'confirmed' or die 'the statement got no verdict';
    return calls($node, "$setup;" . new_notes($notes), ($slow) x $count);
}

# The winner ends before a run's usual first pause.
@calls = after_return('SET pg_margin.debug_page_time = 0.012', 5, 6);
is answers(@calls), join("\n", ('30005 30004 30003 30002 30001') x 6), 'a verdict goes stale without overrunning';
is verdict('state, reason'), 'withdrawn|the default plan finished first', '... and is withdrawn';
cmp_ok pages(@calls[ 4, 5 ]), '<', $calls[0]{pages} / 4, '... within a few calls';

# ---- A flip by ANALYZE ----

sql(<<'END');
CREATE TABLE shipments (id int, postcode int, stage text);
CREATE TABLE areas (region int, postcode int) WITH (fillfactor = 10);
INSERT INTO shipments SELECT g, g % 1000, 'sent' FROM generate_series(1, 5000) AS g;
INSERT INTO areas SELECT g / 1000, g % 1000 FROM generate_series(3, 3999) AS g;
CREATE INDEX ON areas (region);
CREATE INDEX ON shipments (stage);
ANALYZE areas;
END
my $pack = q{UPDATE shipments SET stage = 'packed' WHERE id > 4000};

sub unserved {
    return "SELECT id FROM shipments AS s WHERE stage = 'packed' AND id > $_[0]"
      . ' AND NOT EXISTS (SELECT FROM areas WHERE region = s.id % 4 AND postcode = s.postcode) ORDER BY id';
}

sub flip {
    my ($runner, $calls_before) = @_;
    my $setup = "SET pg_margin.trial_runner = $runner";
    sql("$pack; ANALYZE shipments");
    forget($node);
    calls($node, $setup, map { unserved($_) } 1 .. $calls_before);
    worker_catches_up($node) or die 'the worker is stuck';
    sql("UPDATE shipments SET stage = 'sent'; ANALYZE shipments; $pack");
    return calls($node, $setup, map { unserved($_) } 11 .. ($calls_before ? 15 : 11));
}

for my $runner (qw(session background)) {
    @calls = flip($runner, 5);
    my ($flipped) = on_stock($node, '', unserved(11));
    is $calls[0]{rescues}, 1, "$runner: the last good plan rescues the first call after a flip";
    is answers(@calls), join("\n", ($flipped->{answer}) x 5), "... with stock's answers";
    is join(' ', grep { $_ > $flipped->{own} / 20 } map { $_->{own} } @calls), '', '... and no call waits for the bad plan';
}
is rescued(flip('session', 0)), 1, 'with no plan known, a session searches for one';
is rescued(flip('background', 0)), 0, "... and under the worker's runner it does not";
worker_catches_up($node) or die 'the worker is stuck';

# ---- A parallel plan ----

# No worker starts, as the tests' clock would not see its pages.
my $parallel = 'SET max_parallel_workers = 0; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;'
  . 'SET min_parallel_index_scan_size = 0; SET min_parallel_table_scan_size = 0';
like sql("$parallel; EXPLAIN $slow"), qr/Gather.*notes_pkey/s, 'the slow plan can be parallel';
forget($node);
@calls = calls($node, $parallel, $slow);
is $calls[0]{rescues}, 1, '... and is rescued at its first execution';



# It leaves the table larger, so it comes last.
@calls = after_return('', 20000, 3);
is "$calls[0]{rescues}: $calls[0]{answer}", '1: 50000 49999 49998 49997 49996', 'a winner that overruns is rescued';
is verdict('state, reason, rescues'), 'withdrawn|the default plan finished first|2', '... by the default, and withdrawn';
cmp_ok abs(verdict('time_lost_ms') - $calls[0]{own} * PAGE_MS), '<', 0.5, '... and the wait counts as time lost';
is status($node, 'round(time_lost_ms)'), verdict('round(time_lost_ms)'), '... in the status too';
cmp_ok $calls[-1]{pages}, '<', 20, '... and later calls start with the default';

done_testing;
