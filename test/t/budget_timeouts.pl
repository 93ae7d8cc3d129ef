# Searches, trials and abandoned plans take at most a twentieth of statement_timeout. The timeouts
# here are far too long to pass, and what is spent is counted on the tests' clock.
use strict;
use warnings;

use Test::More;
use Traffic;

use constant { TIMEOUT_MS => 60_000, SLOW_PAGE_MS => 10 };

my $node = start_traffic_node('timeouts', 'pg_margin.debug_page_time = ' . SLOW_PAGE_MS, 'pg_margin.trial_burst = 1d',
    'pg_margin.trial_budget = 1h', 'pg_margin.error_bound = 1', 'pg_margin.io_error_bound = 1');
my $timeout = 'SET statement_timeout = ' . TIMEOUT_MS;

sub sql { return $node->safe_psql('postgres', shift) }

# At this pace, a new connection's reading of the catalog would make its first planning take seconds.
sub warm { return "SET pg_margin.mode = off; EXPLAIN $_[0]; RESET pg_margin.mode; $_[0]" }

sub spent_ms {
    my $setup = shift;
    forget($node);
    sql("$setup;" . warm('SELECT count(b.body) FROM notes AS a JOIN notes AS b ON b.id = a.id + 1 WHERE a.team = (SELECT 11)'));
    return status($node, 'trial_ms');
}

for my $case (
    [ 'a rescue',                 'SET pg_margin.trial_runner = session; SET pg_margin.learning_share = 0.5' ],
    [ 'a rescue without a share', 'SET pg_margin.learning_share = -1' ],
    [ 'a whole race',             'SET pg_margin.learning_share = -1; SET pg_margin.min_cost = 0' ])
{
    my ($name, $setup) = @$case;
    $setup .= '; SET max_parallel_workers_per_gather = 0';
    cmp_ok spent_ms($setup), '>', TIMEOUT_MS / 20, "$name has much to try";
    my $spent = spent_ms("$setup; $timeout");
    cmp_ok $spent, '<=', TIMEOUT_MS / 20, '... but keeps to a twentieth of a timeout';
    cmp_ok $spent, '>',  0,               '... and uses it';
}

# The winner now has as many pages to pass as the default plan.
forget($node);
calls($node, '', (newest_notes()) x 5);
is sql('SELECT state FROM pg_margin_verdicts'), 'confirmed', 'a quick winner has its verdict';
sql(<<'END');
SET pg_margin.mode = off;
ALTER TABLE notes SET (autovacuum_enabled = off);
INSERT INTO notes SELECT 30000 + g, 1, g FROM generate_series(1, 100000) AS g;
INSERT INTO notes SELECT 130000 + g, 2, g FROM generate_series(1, 40000) AS g;
END
my ($call) = calls($node, $timeout, newest_notes());
my ($stock) = on_stock($node, '', newest_notes());
is $call->{answer}, $stock->{answer}, "a winner that has come to crawl gives stock's answer";
is sql('SELECT state FROM pg_margin_verdicts'), 'withdrawn', '... and is withdrawn';
cmp_ok sql('SELECT time_lost_ms + (SELECT trial_ms FROM pg_margin_status) FROM pg_margin_verdicts'), '>', 0, '... at a loss';
cmp_ok sql('SELECT time_lost_ms FROM pg_margin_verdicts'), '<=', TIMEOUT_MS / 20, '... of at most a twentieth of the timeout';

# A cancel says nothing about what the statement needs.
forget($node);
sql(<<'END');
CREATE TABLE parts WITH (parallel_workers = 2) AS SELECT g AS id FROM generate_series(1, 50000) AS g;
ANALYZE parts;
CREATE FUNCTION goes_on(id int) RETURNS boolean STABLE PARALLEL SAFE COST 15 LANGUAGE plpgsql AS $$
BEGIN
    IF id = 50000 AND current_setting('app.cancels')::boolean THEN RAISE query_canceled; END IF;
    RETURN true;
END $$
END
my $count = 'SELECT count(*) FROM parts WHERE goes_on(id)';
my (undef, $plans) = $node->psql('postgres',
    "$timeout; SET app.cancels = on; $count; SET app.cancels = off;" . "EXPLAIN (ANALYZE) $count;" x 4, on_error_stop => 0);
is scalar(() = $plans =~ /Workers Launched: [1-9]/g), 4, 'a parallel plan keeps its workers after a cancel';

# Once it has timed out, a call may give most of its time to the rivals.
sql(<<'END');
CREATE FUNCTION stalls() RETURNS boolean STABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('app.stalls')::boolean THEN PERFORM pg_sleep(60); END IF;
    RETURN true;
END $$
END

sub spent_after_timeout {
    my $tenant = shift;
    my $query  = warm('SELECT count(b.body), (SELECT stalls()) FROM notes AS a JOIN notes AS b ON b.id = a.id + 1 WHERE a.team = (SELECT 11)');
    my $setup  = q{SET max_parallel_workers_per_gather = 0; SET pg_margin.trial_runner = session; SET statement_timeout = '3s'};
    forget($node);
    $node->psql('postgres', "$setup; SET pg_margin.rescue = off; SET app.tenant = 1; SET app.stalls = on; $query");
    $node->psql('postgres', "$setup; SET app.tenant = $tenant; SET app.stalls = on; $query");
    return status($node, 'trial_ms');
}
cmp_ok spent_after_timeout(1), '>',  3000 / 20, 'the call after a timeout spends more';
cmp_ok spent_after_timeout(2), '<=', 3000 / 20, '... but not if a setting names another tenant';

done_testing;
