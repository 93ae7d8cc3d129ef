# A parallel plan is paused while its workers go on, and given up without a trace of them.
use strict;
use warnings;

use ForcedRescue;
use MarginFaults qw(log_is_clean);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_rescue_node(
    'parallel', 'parallel_setup_cost = 0', 'parallel_tuple_cost = 0', 'min_parallel_table_scan_size = 0',
    'min_parallel_index_scan_size = 0', 'work_mem = 256kB', 'hash_mem_multiplier = 1');
my $wire  = Wire->new($node);
my $other = Wire->new($node);

$node->safe_psql('postgres', <<'END');
CREATE TABLE many AS SELECT g AS id, g % 50 AS kind, md5(g::text) AS note FROM generate_series(1, 40000) AS g;
CREATE INDEX ON many (id);
CREATE INDEX ON many (kind);
CREATE TABLE few (id int) WITH (fillfactor = 10);
INSERT INTO few SELECT generate_series(1, 200);
VACUUM ANALYZE many, few;
ALTER FUNCTION acts PARALLEL SAFE;

-- The leader stays at its first row until a worker has stopped for good at one of its own.
CREATE FUNCTION stalls(id int) RETURNS boolean STABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('log_min_messages') = 'fatal' THEN
        EXECUTE coalesce(nullif(current_setting('test.in_trial', true), ''), 'SELECT');
    ELSIF (SELECT trials FROM pg_margin_status) > 0 THEN
        NULL;
    ELSIF pg_backend_pid() <> current_setting('test.leader')::int THEN
        PERFORM pg_sleep(3600);
    ELSE
        WHILE NOT EXISTS (SELECT FROM pg_stat_get_activity(NULL) WHERE wait_event = 'PgSleep') LOOP
            PERFORM pg_stat_clear_snapshot();
        END LOOP;
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION announce(text, text, boolean) RETURNS text STABLE LANGUAGE internal AS 'set_config_by_name';
END

my $WORKERS = q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'parallel worker'};

sub workers_are_gone { return $node->poll_query_until('postgres', $WORKERS, '0') }

sub answers_as_stock {
    my ($name, $node_type, $sql, $setup) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    $wire->value($setup) if $setup;
    my ($query) = $sql =~ /((?:SELECT|WITH) [^;]*)/;
    like on_stock($wire, "EXPLAIN $query"), $node_type, "$name is a parallel plan";
    my $expected = on_stock($wire, $sql);
    my (@rescued, @wrong);
    for my $step (1, 2, 4, 30, 900, 9000, 1e9) {
        my ($reply, $rescues) = rescued_at($wire, $step, $sql);
        push @rescued, $step if $rescues;
        push @wrong, "$step: " . substr $reply, 0, 200 if $reply ne $expected;
    }
    ok(!@wrong && $expected !~ /^error/m && @rescued, "... with stock's answer, rescued at @rescued") or diag @wrong;
    $wire->value('RESET ALL');
    return;
}

my $join = 'SELECT count(*), sum(a.id + b.id) FROM many a JOIN many b USING (note)';
my $cte  = 'WITH sums AS MATERIALIZED (SELECT kind, sum(id) FROM many GROUP BY kind)';
answers_as_stock(@$_) for (
    [ 'an aggregate', qr/Gather/, q{SELECT count(*), max(note) FROM many WHERE note > '8'} ],
    [ 'a projection', qr/Gather/, q{SELECT sum(n) FROM (SELECT id + (SELECT 1) AS n FROM many WHERE note > 'f' OFFSET 0) s} ],
    [ 'a merge of sorts', qr/Gather Merge.*Sort/s, q{SELECT note FROM many WHERE note < '08' ORDER BY note} ],
    [ 'a merge of index scans', qr/Gather Merge.*Parallel Index/s, q{SELECT * FROM many WHERE note < '1' ORDER BY id}, 'SET enable_sort = off' ],
    [ 'a page', qr/Limit.*Gather Merge/s, q{SELECT id FROM many WHERE note < '01' ORDER BY id DESC LIMIT 50} ],
    [ 'a shared hash table on disk', qr/Parallel Hash Join/, $join ],
    [ 'a shared hash table in memory', qr/Parallel Hash Join/, $join, 'SET work_mem = 16384' ],
    [ 'a bitmap scan', qr/Parallel Bitmap/, 'SELECT max(note) FROM many WHERE kind < 9', 'SET enable_seqscan = off; SET enable_indexscan = off' ],
    [ 'an append', qr/Parallel Append/, 'SELECT sum(id) FROM (SELECT id FROM many WHERE kind > 0 UNION ALL SELECT id FROM items) u' ],
    [ 'a CTE and a second scan', qr/Gather.*Gather/s, "$cte SELECT max(sum) FROM sums WHERE kind < (SELECT max(length(note)) FROM many)" ],
    [ 'a Gather that is run again', qr/Nested Loop.*Gather/s,
        'SELECT * FROM (VALUES (1), (2), (3)) v (n) LEFT JOIN (SELECT count(note) FROM many WHERE id > 9) c ON true ORDER BY n', 'SET enable_material = off' ],
    [ 'CREATE TABLE AS', qr/Gather/, q{CREATE TABLE made AS SELECT id FROM many WHERE note < '01'; SELECT sum(id) FROM made; DROP TABLE made} ]);

# Its rows are let go while the leader is still at work.
my $streamed = 'SELECT a.id, b.kind FROM many a JOIN many b USING (note)';
for my $memory (256, 16384) {
    $wire->value("SET work_mem = $memory");
    like on_stock($wire, "EXPLAIN $streamed"), qr/Gather.*\n.*\n.*Parallel Hash Join/, 'a hash join can be right under a Gather';
    my @replies = map { join "\n", sort split /\n/ } on_stock($wire, $streamed), map { (rescued_at($wire, $_, $streamed))[0] } 30, 1e9;
    ok $replies[1] eq $replies[0] && $replies[2] eq $replies[0], "... and gives stock's rows in $memory kB";
}
$wire->value('RESET work_mem');

my $counted = 'SELECT count(note) FROM many WHERE acts(id)';
act($wire, in_trial => 'SELECT 1 / 0');
my ($plan, $rescues) = rescued_at($wire, 3, "EXPLAIN ANALYZE $counted");
like "$rescues $plan", qr/^0 .*Workers Launched: 2.*rows=13333(\.33)? loops=3/s, 'a plan that no rival beats keeps its workers and its work';
cmp_ok $wire->value('SELECT trials FROM pg_margin_status'), '>', 0, '... though rivals were tried';
act($wire);
like((rescued_at($wire, 3, "EXPLAIN ANALYZE $join"))[0], qr/Rescued After/, 'EXPLAIN ANALYZE shows a rescue');

$wire->value('SET enable_indexscan = off; SET enable_bitmapscan = off');
like((rescued_at($wire, 3, "EXPLAIN ANALYZE $join"))[0], qr/Workers Launched: [1-9].*Rescued After/s, '... by a rival with workers of its own');
$wire->value('RESET ALL');

# Its winner is a parallel plan too, and needs a few pages.
my $narrow = 'SELECT count(note) FROM many WHERE id % 2 = 0 AND id < (SELECT 2000) AND id::text < (SELECT $$9$$)';
$wire->value('SELECT pg_margin_reset(); SET enable_bitmapscan = off; SET random_page_cost = 8; SET pg_margin.learning_share = -1');
$wire->value('SET pg_margin.debug_page_time = 0.5; SET cpu_tuple_cost = 0.001; SET seq_page_cost = 0.01; SET cpu_operator_cost = 0.0002');
$wire->value($narrow);
like $wire->simple("EXPLAIN ANALYZE $narrow"), qr/Workers Launched: 0.*Parallel Index/s, 'a winner of a short turn runs without workers, as it did then';
$wire->value('RESET ALL');

# The leader's own part takes fewer steps than this, so it is waiting by then.
my $WHILE_WAITING = 600;
my %waits = (Gather => 'SELECT count(*) FROM few WHERE stalls(id)', 'Gather Merge' => 'SELECT id FROM few WHERE stalls(id) ORDER BY id DESC LIMIT 1');
$wire->value("SET test.leader = $wire->{pid}; SET parallel_tuple_cost = 0.02");
for my $kind (sort keys %waits) {
    like on_stock($wire, "EXPLAIN $waits{$kind}"), qr/$kind  /, "a leader waits in $kind";
    like join('|', rescued_at($wire, $WHILE_WAITING, $waits{$kind})), qr/row 200\n.*\|1\z/s, '... and is rescued there';
}
ok workers_are_gone(), 'no worker is left';
unlike slurp_file($node->logfile), qr/FATAL|ERROR/, '... and none has logged its end';

# ---- Faults during a pause ----

# A trial stays in it for as long as the other connection says.
$node->safe_psql('postgres', <<'END');
CREATE FUNCTION look_again() RETURNS void STABLE LANGUAGE internal AS 'pg_stat_clear_snapshot';
CREATE FUNCTION lingers() RETURNS int STABLE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM announce('application_name', 'paused', true);
    WHILE EXISTS (SELECT FROM pg_stat_get_activity(NULL) WHERE application_name = 'holding') LOOP
        PERFORM look_again();
    END LOOP;
    RETURN 0;
END $$
END

my $end_worker = 'pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE wait_event = $$PgSleep$$';
my %faults     = (
    'a cancel'                             => [ 'pg_cancel_backend(LEADER)', '', qr/^error canceling statement due to user request/m ],
    'a dying worker, when the plan goes on' => [ $end_worker, '1 /', qr/^error terminating|^error lost connection/m ],
    'a dying worker, when a rival wins'    => [ $end_worker, '', qr/^row 200$|^error terminating|^error lost connection/m ],
    'the end of the leader'                => [ 'pg_terminate_backend(LEADER)', '', undef ]);
for my $kind (sort keys %waits) {
    for my $name (sort keys %faults) {
        my ($call, $fails, $reply) = @{ $faults{$name} };
        my $session = Wire->new($node);
        act($session, in_trial => "SELECT $fails lingers()");
        $other->value('SET application_name = holding');
        $session->value("SELECT pg_margin_reset(); SET test.leader = $session->{pid}; SET pg_margin.debug_rescue_at = $WHILE_WAITING;"
              . 'SET parallel_tuple_cost = 0.02');
        $session->start($waits{$kind});
        $node->poll_query_until('postgres', q{SELECT count(*) > 0 FROM pg_stat_activity WHERE application_name = 'paused'}) or die 'no pause';
        $other->value('SELECT ' . ($call =~ s/LEADER/$session->{pid}/r) . '; RESET application_name');
        like $session->reply, $reply, "$name: the caller of a paused $kind gets an error or the whole answer" if $reply;
        ok workers_are_gone(), "$name: no worker is left";
    }
}
is $other->value('SELECT count(*) FROM pg_ls_tmpdir()'), 0, 'no file is left';
log_is_clean($node);

done_testing;
