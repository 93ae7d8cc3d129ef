# What a run has shown of its progress chooses the rival, and slow rows are held back for it.
use strict;
use warnings;

use Test::More;
use Traffic;
use Wire;

my $node = start_traffic_node('long', 'autovacuum = off', 'pg_margin.trial_runner = session');

sub sql { return $node->safe_psql('postgres', shift) }

# The newest load is not in the statistics, so one row of it is expected on each side.
sql(<<'END');
CREATE TABLE ledger (id int, load int, reverses int) WITH (fillfactor = 20);
INSERT INTO ledger SELECT g, g % 5, g FROM generate_series(1, 10000) AS g;
ANALYZE ledger;
INSERT INTO ledger SELECT g, 9, g + 1 FROM generate_series(10001, 11000) AS g;
END
my $loop = 'FROM ledger a JOIN ledger b ON b.reverses = a.id WHERE a.load = 9 AND b.load = 9';
like sql("SET pg_margin.mode = off; EXPLAIN SELECT count(*) $loop"), qr/Nested Loop/, 'stock scans the table for each row';

sub first_call {
    my ($setup, $query) = @_;
    forget($node);
    my ($stock, $call) = (on_stock($node, $setup, $query), calls($node, $setup, $query));
    my @answers = map { join ' ', sort split ' ', $_->{answer} } $stock, $call;
    is $answers[1], $answers[0], "stock's rows come of $query" =~ s/ FROM.*//r;
    return ($call->{rescues}, $call->{pages} / $stock->{pages});
}

my ($rescues, $share) = first_call('', "SELECT count(*) $loop");
is $rescues, 1, '... by a rescue';
cmp_ok $share, '<', 0.05, '... early in the run';

($rescues, $share) = first_call('', 'SELECT count(*) FROM ledger a WHERE id % 10 = 0 AND id > (SELECT avg(id) FROM ledger b WHERE b.load = a.load)');
cmp_ok $share, '<', 0.015, '... early too, when a subquery runs for each row';

# Every rival needs longer than the budget's default.
my $slow_pages = 'SET pg_margin.debug_page_time = 10;';
$node->adjust_conf('postgresql.conf', 'pg_margin.trial_budget', undef);
$node->restart;
is((first_call($slow_pages, "SELECT count(*) $loop"))[0], 1, "... by a rescue whose budget has grown with the run");
is((first_call("$slow_pages SET pg_margin.trial_budget = '2s'", "SELECT count(*) $loop"))[0], 0, '... but not past one that is set');

# Each row is two pages and a few steps from the last, so several hundred are ready at the pause.
my $late   = 'SET pg_margin.debug_rescue_at = 2000;';
my $stream = q{SELECT id, repeat('x', 200) FROM notes WHERE team = 11 ORDER BY id DESC LIMIT 1000};
is((first_call($late, $stream))[0], 1, '... by a rescue, as slow rows are held back');
is((first_call("$late SET work_mem = 64", $stream))[0], 0, '... with none once they pass work_mem');
is((first_call("$late SET pg_margin.debug_page_time = 0.001", $stream))[0], 0, '... or when they come fast');

# By the real clock, its rows take two seconds to come, and then it waits for its client.
sql(<<'END');
CREATE FUNCTION trickles(id int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_sleep(0.05);
    IF id = 40 THEN PERFORM pg_advisory_xact_lock(1); END IF;
    RETURN true;
END $$
END
my ($client, $holder) = map { Wire->new($node) } 1, 2;
$holder->value('SELECT pg_advisory_lock(1)');
$client->value("SET pg_margin.debug_page_time = 0; SET lock_timeout = '20s'");
$client->start(q{SELECT repeat(id::text, 2000) FROM notes WHERE id <= 40 AND trickles(id) ORDER BY id});
1 until $client->next_line =~ /^(row|error)/;
$holder->value('SELECT pg_advisory_unlock(1)');
like $client->reply, qr/tag SELECT 40\z/, 'a client that streams gets wide rows while its statement runs';

done_testing;
