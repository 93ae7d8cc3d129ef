# Past a limit a statement runs as stock, and pg_margin_status says why.
# LIMITS_SCALE=1 gives 5,000 partitions, 100,000 items and 10 MB; the default is a quick 0.5.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(time);

my $scale = $ENV{LIMITS_SCALE} // 0.5;
my $node = start_trap_node('limits', 'max_locks_per_transaction = ' . int(64 + 200 * $scale),
    'log_min_error_statement = panic');
my $memory_mb = 1000 + 400 * $scale;

sub run_capped {
    my ($setup, $query) = @_;
    my $script = $node->basedir . '/script.sql';
    unlink $script;
    append_to_file($script, "$query;\n$query;\nEXPLAIN (COSTS OFF) $query;\n");
    my $session = $node->background_psql('postgres', on_error_stop => 0);
    my $pid = $session->query_safe('SELECT pg_backend_pid()');
    cap_memory($pid, $memory_mb);
    $session->query_safe("$setup SET statement_timeout = '${PostgreSQL::Test::Utils::timeout_default}s'");
    my $start = time;
    $session->query_safe("\\o $script.out\n\\i $script\n\\o");
    my ($peak) = -r "/proc/$pid/status" ? slurp_file("/proc/$pid/status") =~ /^VmHWM:\s*(.*)/m : '?';
    note sprintf '%.1f s, at most %s', time - $start, $peak;
    $session->quit;
    return slurp_file("$script.out");
}

sub runs_as_stock {
    my ($name, $reason, $query, $setup) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $stock = run_capped('SET pg_margin.mode = off;', $query);
    $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
    ok(run_capped(RACE_ALL . ($setup // ''), $query) eq $stock, "$name: rows and plan are stock's");
    return is(status($node, "checks, trials, skipped ?| '{$reason}'"), '0|0|t', "$name: skipped as $reason");
}

sub is_checked {
    my ($name, $query) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    $node->safe_psql('postgres',
        "SELECT pg_margin_reset(); SET pg_margin.min_cost = 0; SET pg_margin.search_budget = '1h'; $query");
    return is(status($node, 'checks'), 1, "$name is checked");
}

sub join_of {
    return 'SELECT count(*) FROM links AS t1 ' . join ' ',
      map { "JOIN links AS t$_ ON t$_.id = t" . ($_ - 1) . '.next' } 2 .. shift;
}

$node->safe_psql(
    'postgres', q{
    CREATE TABLE links AS SELECT g AS id, g % 100 + 1 AS next FROM generate_series(1, 100) AS g;
    ALTER TABLE links ADD PRIMARY KEY (id);
    ANALYZE links;
    CREATE TABLE days (day int) PARTITION BY LIST (day)});

$node->safe_psql('postgres', 'SELECT pg_margin_reset()');
like(run_capped(RACE_ALL . q{SET pg_margin.search_budget = '1h';}, join_of(40)),
    qr/\A100\n100\n/, 'a 40-table join gets its rows');
is(status($node, 'checks > 0, searches_cut_short > 0'), 't|t', 'after a search that was cut short');
is_checked('a join of 64 tables', 'SET join_collapse_limit = 1;' . join_of(64));
for my $tables (65, $scale > 1 ? 40 * $scale : ()) {
    runs_as_stock("a join of $tables tables", 'too_many_relations', join_of($tables));
}

$node->safe_psql(
    'postgres', q{
    CREATE FUNCTION slow_to_fold() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_sleep(0.05);
        RETURN 0;
    END $$});
runs_as_stock('slow planning', 'planning_too_slow', trap_query('slow_to_fold()'),
    'SET pg_margin.debug_page_time = 0; SET pg_margin.search_budget = 100;');

for my $items (20_000, 100_000 * $scale) {
    runs_as_stock("an IN list of $items items", 'statement_too_large',
        'SELECT count(*) FROM scans WHERE id IN (' . join(',', 1 .. $items) . ')');
}
is_checked('an IN list of 1,000 items', 'SELECT count(*) FROM scans WHERE id IN (' . join(',', 1 .. 1000) . ')');

my $bytes = 10_000_000 * $scale;
runs_as_stock("a constant of $bytes bytes", 'statement_too_large',
    "SELECT count(*) FROM scans WHERE id = 1 AND note <> '" . 'x' x $bytes . "'");

# Its tree is small, so it is checked; only the start of its text is kept.
$node->safe_psql('postgres', 'SELECT pg_margin_reset()');
is(ids_in(run_capped(RACE_ALL, trap_query('0 /*' . 'x' x $bytes . '*/'))),
    join(' ', (trap_ids()) x 2), "a statement with a comment of $bytes bytes gets its rows");
is($node->safe_psql('postgres', 'SELECT length(query) < 100000 FROM pg_margin_violations'),
    't', 'and its text is clipped');

my $partitions = 5000 * $scale;
$node->safe_psql(
    'postgres', qq{
    SELECT string_agg(format('CREATE TABLE day_%s PARTITION OF days FOR VALUES IN (%1\$s)', g), ';')
    FROM generate_series(1, $partitions) AS g GROUP BY g / 500 \\gexec
    INSERT INTO days VALUES (1), (2), ($partitions)});
runs_as_stock("$partitions partitions", 'plan_too_large', 'SELECT count(*) FROM days');
is_checked('a statement that prunes them to 100', 'SELECT count(*) FROM days WHERE day <= 100');

# Followed along every path, each of these chains has more steps than any machine could take.
sub chain {
    my ($links, $first, $next) = @_;
    return "WITH c0 AS MATERIALIZED ($first), " . join ', ', map { "c$_ AS MATERIALIZED (" . $next =~ s/LAST/c${\($_ - 1)}/gr . ')' } 1 .. $links;
}
$node->safe_psql('postgres', 'CREATE INDEX ON links (next); CREATE TABLE wide AS SELECT id, ' . join(', ', map { "next AS n$_" } 1 .. 20) . ' FROM links');
my $some = 'FROM links WHERE next < 50 AND id < 40';
my %chains = (
    sums => chain(40, "SELECT id::numeric AS a $some", 'SELECT a + a AS a FROM LAST') . ' SELECT 7 FROM c40 ORDER BY a LIMIT 1',
    joins => chain(30, "SELECT id $some", 'SELECT x.id FROM LAST x JOIN LAST y USING (id)') . ' SELECT 7 FROM c30 ORDER BY id LIMIT 1',
    'wide rows' => chain(12, 'TABLE wide', 'TABLE LAST') . ' UPDATE links SET next = next WHERE id = (SELECT min(id) FROM c12) AND next < 50 RETURNING 7');
like(run_capped(RACE_ALL . 'SET jit = off;', $chains{$_}), qr/\A7\n7\n/, "a long chain of CTEs with $_ gets its rows") for sort keys %chains;
log_is_clean($node);

done_testing;
