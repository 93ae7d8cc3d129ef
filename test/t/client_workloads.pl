# bench and calibrate: how they read a file, that they change nothing, and what they find.
use strict;
use warnings;

use IPC::Run ();
use JSON::PP qw(decode_json);
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');
load_trap($node);
$node->safe_psql(
    'postgres', q{
    CREATE SEQUENCE tickets;
    CREATE SCHEMA hidden;
    CREATE TABLE hidden.depots AS SELECT DISTINCT depot FROM scans;
    ANALYZE hidden.depots});

# Runs a command on a script, and returns what it printed and what it said.
sub client {
    my ($script, @arguments) = @_;
    IPC::Run::run([ 'pg_margin', '-d', $node->connstr('postgres'), @arguments, '-' ],
        '<', \$script, '>', \my $output, '2>', \my $messages)
      or die "pg_margin @arguments failed";
    return ($output, $messages);
}

sub json_of { return decode_json((client(@_, '--json'))[0]); }

sub summary_of {
    my ($entries, @fields) = @_;
    return [ map { join ' ', @$_{@fields} } @$entries ];
}

my @quickly = qw(--passes 1 --runs 1);

my $untidy = "\xEF\xBB\xBF" . <<'END' =~ s/\n/\r\n/gr;
-- quoted
SELECT $a$;$$'$a$, ';' /* ; */;
\timing on
-- misspelt
SELEC 1;
-- divides
SELECT 1 / 0;
SET search_path = hidden;
SET no_such_setting = 1;
-- unfinished
SELECT count(*)
FROM depots
END
my ($output, $messages) = client($untidy, 'bench', @quickly, '--json');
my $bench = decode_json($output);
is_deeply(summary_of($bench->{statements}, qw(line name)), [ '2 quoted', '11 unfinished' ],
    'a BOM, CRLF, dollar quotes, a setting and no final semicolon');
is_deeply(summary_of($bench->{omitted}, qw(line status)),
    [ '3 skipped', '5 failed', '7 failed', '9 failed' ], 'the rest is left out');
like($messages, qr/^pg_margin: failed: standard input:7: divides: division by zero$/m,
    'a statement that fails is named with its line');

for my $command ([ 'bench', @quickly ], ['calibrate']) {
    my $result = json_of(<<'END', @$command);
DELETE FROM scans;
WITH gone AS (DELETE FROM scans RETURNING id) SELECT count(*) FROM gone;
SELECT * INTO copied FROM scans;
SET transaction_read_only = off;
BEGIN READ WRITE;
SET TRANSACTION READ WRITE;
SELECT nextval('tickets');
COMMIT;
SELECT min(id) FROM scans;
END
    is_deeply(summary_of($result->{omitted}, 'line'), [ 3, 4, 6, 7 ],
        "$command->[0] leaves out whatever it would have to write");
}
is($node->safe_psql('postgres', "SELECT count(*), to_regclass('copied'), nextval('tickets') FROM scans"),
    '150000||1', 'and nothing has changed');

$node->safe_psql('postgres', q{SELECT pg_create_physical_replication_slot('kept'); CREATE ROLE clerk; GRANT SELECT ON scans TO clerk});
my $drops = q{pg_drop_replication_slot('kept')};
($output, $messages) = client(<<"END", 'bench', @quickly, '--json');
RESET ALL;
SELECT $drops;
SELECT set_config('app.x', ${drops}::text, false);
SELECT set_config('transaction_read_only', NULL, false), nextval('tickets') UNION SELECT '', 0;
ALTER ROLE clerk PASSWORD 'hunter2';
SET ROLE clerk;
SELECT min(id) FROM scans;
END
is($node->safe_psql('postgres', q{SELECT count(*), nextval('tickets') FROM pg_replication_slots}), '1|2', 'nor does what no rollback undoes');
like($messages, qr/:2: .*calls pg_drop_replication_slot\(\)/, '... and the function is named');
unlike($output . $messages, qr/hunter2/, "a command's strings are not repeated");
like($messages, qr/steer role "clerk"/, 'the role that the file sets is the one that keeps the verdicts');
for my $command ('\if false', '\connect template1') {
    IPC::Run::run([ 'pg_margin', '-d', $node->connstr('postgres'), 'bench', '-' ], '<', \"$command\nSELECT 1;\n", '2>', \$messages);
    like($messages, qr/error: standard input:1: .* decides which statements run/, "$command is refused");
}
is(json_of("\\c postgres\nSELECT 1", qw(bench --runs 1 --passes 010))->{passes}, 10, 'a number is decimal');

my $volatile = 'SELECT count(*) FROM hidden.depots WHERE random() < 2';
$bench = json_of($volatile, 'bench', @quickly);
like($bench->{statements}[0]{why_no_rivals}, qr/volatile/, 'an unsafe statement is benched without rivals');

my $workload = "-- trap\n" . trap_query() . ";\n-- lookup\nSELECT note FROM scans WHERE id = 7;\n";
$bench = json_of($workload, qw(bench --reset --converge));
my ($trap, $lookup) = @{ $bench->{statements} };
like($trap->{stock}{outline}, qr/scans_pkey/, 'stock falls into the trap');
like($trap->{$_}{outline}, qr/scans_depot_id/, "the $_ plan does not") for qw(converged fastest);
cmp_ok($trap->{stock}{regret}, '>', 1, 'so stock has regret');
is_deeply($lookup->{resolve}, $lookup->{stock}, 'one plan has one time');
is($bench->{converged}{plans_changed}, 1, 'one plan changed');
cmp_ok($bench->{learning}{spent_ms}, '>', 0, 'learning had a cost');
is($bench->{already_known}, 0, '--reset starts afresh');

($output) = client($workload, 'bench', @quickly);
like($output, qr/^Already known to pg_margin: 1 statement/m, 'a second run says what was known');
like($output, qr/^  Plans changed +0 +1\n.*^Regret by the margin.*^  trap +2 /ms, 'the tables');
like($output, qr/Running total\n.*^Worst running total: .*^Worst execution: .*^Executions over .*: \d of 2 /ms,
    'and what learning did to the caller');

my $lookups = "SELECT note FROM scans WHERE id = 7;\nSELECT 1;\n";
my @staged  = qw(bench --runs 1 --passes 3 --checkpoint);
$bench = json_of($lookups, @staged, 1);
my $learning = $bench->{learning};
is_deeply(summary_of($bench->{checkpoints}, 'passes'), [ 1, 3 ], '--checkpoint adds a state');
is_deeply([ @$bench{qw(passes resolve converged)} ], [ 3, $bench->{checkpoints}[1]{resolve}, undef ],
    'the main one is still that of --passes');
is(scalar @{ $bench->{statements}[0]{checkpoints} }, 2, 'a statement has a plan for each');
is(sprintf('%.6f', $learning->{passes}[-1]{running_total}),
    sprintf('%.6f', $learning->{resolve_ms} / $learning->{stock_ms}), 'the last running total is that of all passes');
is($learning->{executions}, 6, 'every execution is counted');
my $worst = $learning->{worst_execution};
is($worst->{ms}, $bench->{statements}[ $worst->{line} - 1 ]{passes}[ $worst->{pass} - 1 ]{resolve_ms},
    'the worst execution is named by line and pass');
is_deeply(summary_of(json_of($lookups, @staged, 3)->{checkpoints}, 'passes'), [3], 'the last pass is reported once');
like((client($lookups, @staged, 1))[0], qr/Stock +Resolve, 1 pass +Resolve, 3 passes$/m, 'a column for each state');
command_checks_all([ 'pg_margin', '-d', $node->connstr('postgres'), @staged, 4, '-' ],
    2, [qr/^$/], [qr/--checkpoint: must not be greater than --passes/], 'a checkpoint after the last pass');

SKIP: {
    skip 'this server has no JIT', 2 if $node->safe_psql('postgres', 'SET jit = on; SELECT pg_jit_available()') eq 'f';
    $node->safe_psql('postgres', 'CREATE TABLE tiny AS SELECT 1 AS a; ANALYZE tiny');
    my $settings = join '', map {"ALTER DATABASE postgres SET $_;"} 'jit = on', 'pg_margin.debug_page_time = 0',
      map {"jit_${_}above_cost = 0"} '', 'inline_', 'optimize_';
    $node->safe_psql('postgres', $settings);
    my ($compiled) = @{ json_of('SELECT sum(a + 1), avg(a * 2.5) FROM tiny', qw(bench --runs 1))->{statements} };
    like($compiled->{$_}{outline}, qr/Without JIT\z/, "the $_ plan is told from stock's, which is compiled")
      for qw(fastest resolve);
    $node->safe_psql('postgres', 'ALTER DATABASE postgres RESET ALL');
}

# Every row matches, but the planner expects 750, so it joins them all and sorts.
$node->safe_psql('postgres',
    'CREATE TABLE checks AS SELECT id, depot FROM scans; ALTER TABLE checks ADD PRIMARY KEY (id); VACUUM ANALYZE checks');
my $eager = <<'END';
-- eager
SELECT id FROM scans WHERE EXISTS (SELECT FROM checks AS b WHERE b.id = scans.id AND b.depot + 0 = b.depot)
ORDER BY id DESC LIMIT 600;
END
my $store = 'SELECT count(*), sum(calls) FROM pg_margin_decisions';
my $store_before = $node->safe_psql('postgres', $store);
my $calibration  = json_of($workload . $eager, 'calibrate');
is_deeply(summary_of($calibration->{sweep}, 'eager_penalty'), [ 0, 1, 2, 3, 10, 30, 100, 300 ], 'the sweep');
is_deeply($calibration->{sweep}[0]{changes}, [], 'no penalty changes no plan');
is_deeply(summary_of($calibration->{sweep}[-1]{changes}, qw(name effect)), ['eager win'],
    'the largest makes the eager join lazy');
my ($first_win) = grep { $_->{wins} } @{ $calibration->{sweep} };
is($calibration->{recommended_eager_penalty}, $first_win->{eager_penalty}, 'the smallest that wins is recommended');
cmp_ok($calibration->{$_}{percentile_90}, '>', 0.05, "$_ is measured") for qw(cost_error io_error);
is($node->safe_psql('postgres', $store), $store_before, 'calibrate teaches the extension nothing');
like((client($workload, 'calibrate'))[0], qr/^Recommended: pg_margin.eager_penalty = 0;/m,
    'without a join, no penalty is recommended');

done_testing();
