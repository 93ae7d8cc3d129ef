# Distinct statements without end fill neither a connection's memory nor the store.
# STATEMENTS sets how many.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $statements = $ENV{STATEMENTS} // 6000;
my $node = start_node(
    'many', 'pg_margin.max_classes = 100', 'pg_margin.text_memory = 4MB',
    'pg_margin.max_trial_share = 1', 'pg_margin.on_violation = ignore');

# The bits of n choose the operators, so each n has a query id of its own.
$node->safe_psql(
    'postgres', q{
    CREATE TABLE items AS SELECT g AS id, g % 10 AS kind FROM generate_series(1, 100) AS g;
    CREATE INDEX ON items (kind);
    ANALYZE items;
    CREATE FUNCTION statement(n int) RETURNS text LANGUAGE sql
        RETURN 'SELECT id' || replace(replace(n::bit(24)::text, '0', '+id'), '1', '-id') ||
               ' FROM items WHERE kind = ';
    CREATE PROCEDURE run(first int, last int) LANGUAGE plpgsql AS $$
    BEGIN
        FOR n IN first .. last LOOP
            IF n % 4 = 0 THEN
                EXECUTE 'PREPARE s (int) AS ' || statement(n) || '$1';
                FOR i IN 1 .. 7 LOOP EXECUTE 'EXECUTE s (1)'; END LOOP;
                DEALLOCATE s;
            ELSE
                EXECUTE statement(n) || n % 10;
            END IF;
            COMMIT;
        END LOOP;
    END $$});

# The core allocates outside PostgreSQL's memory contexts, so the process is measured too.
sub memory_kb {
    my ($session, $pid) = @_;
    my $contexts = $session->query_safe('SELECT sum(total_bytes)::bigint / 1024 FROM pg_backend_memory_contexts');
    my ($private) = -r "/proc/$pid/status" && !$ENV{SANITIZE} ? slurp_file("/proc/$pid/status") =~ /^RssAnon:\s*(\d+)/m : 0;
    return ($contexts, $private);
}

my $session = $node->background_psql('postgres', timeout => 180 + $statements / 100);
my $pid = $session->query_safe('SELECT pg_backend_pid()');
my $warm = 1500;
$session->query_safe(RESOLVE . CHECK_ALL . "CALL run(1, $warm)");
my @before = memory_kb($session, $pid);
$session->query_safe("CALL run($warm + 1, $statements)");
my @after = memory_kb($session, $pid);
$session->quit;
note "kB in contexts and in the process: @before after $warm statements, @after after $statements";

cmp_ok(status($node, 'checks'), '>=', $statements / 2, 'the statements were checked');
cmp_ok($after[0] - $before[0], '<', 256, "the connection's memory contexts stay flat");
cmp_ok($after[1] - $before[1], '<', 1024, 'and so does its process');
is(status($node, 'classes <= 100, variants <= 200, evictions > 0'), 't|t|t', 'the store evicts to keep its size');
log_is_clean($node);

done_testing;
