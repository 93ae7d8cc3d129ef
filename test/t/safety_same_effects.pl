# A generated write or locking read has stock's effects: on every rival, after a race, and when it
# is rescued at any step, also while another connection changes the rows and the keys.
# WRITES and WRITES_SEED choose how many statements, and which.
use strict;
use warnings;

use File::Basename qw(dirname);
use List::Util qw(min);
use MarginFaults qw(log_is_clean);
use MarginTest;
use PostgreSQL::Test::Utils;
use RandomSchema;
use RandomWrite;
use Test::More;
use Wire;

use constant WRITES_PER_SCHEMA => 50;

my $first = $ENV{WRITES_SEED} // 0;
my $last  = $first + ($ENV{WRITES} // 30) - 1;

# These come with the first schema.
my @WRITTEN_OUT = (
    'SELECT take_jobs(8)',
    q{DO $$ BEGIN FOR n IN 1 .. 8 LOOP UPDATE ruled SET a = 1 WHERE k = n + 3 AND id > 58 - n; END LOOP; END $$},
    'SELECT purge(3) UNION ALL SELECT purge(4)',
    'COPY (UPDATE keyed SET a = 1 WHERE k < 5 RETURNING id) TO STDOUT',
    'CREATE TEMP TABLE copied AS WITH gone AS (DELETE FROM keyed WHERE k < 5 RETURNING id) TABLE gone; TABLE copied',
    q{DO $$ BEGIN EXECUTE 'EXPLAIN ANALYZE UPDATE moving SET k = 20 WHERE k < 15 AND a < 9'; END $$},
    q{DO $$ BEGIN UPDATE keyed SET b = 200 WHERE k = 7 AND id < 30; EXCEPTION WHEN check_violation THEN DELETE FROM lines WHERE k < 3; END $$},
    'UPDATE moving SET k = 20 WHERE k < 15 AND a < 9',
    'UPDATE prepared SET b = 0 WHERE k < 5',
    'WITH none AS (DELETE FROM keyed WHERE k = 99 RETURNING k) UPDATE plain1 SET a = 0 WHERE k < 9 AND k NOT IN (TABLE none)',
    'UPDATE jobs SET b = 20 WHERE a < 2 AND id IN (SELECT id FROM jobs j WHERE b < 20 AND a < 2 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)');

# Autovacuum would take transaction ids, which are counted.
my $node = start_node(
    'effects', 'autovacuum = off', "search_path = 'random, public'", 'pg_margin.mode = off', "pg_margin.trial_budget = '10min'",
    "pg_margin.search_budget = '1min'", 'pg_margin.max_trial_share = 1', 'pg_margin.on_violation = ignore',
    'pg_margin.min_cost = 1000000000', "pg_margin.min_duration = '1h'", 'random_page_cost = 1.1');
my ($wire, $other, $changer) = map { Wire->new($node) } 1 .. 3;
$wire->value('CREATE ROLE reader;' . slurp_file(dirname(__FILE__) . '/../lib/meanwhile.sql'));

my (%total, %wrong, %tags);

sub load {
    my ($schema) = @_;
    $other->simple('ROLLBACK');
    $node->safe_psql('postgres', random_schema($schema) . slurp_file(dirname(__FILE__) . '/../lib/writes.sql'));
    $other->value('BEGIN; SELECT FROM jobs WHERE id % 7 = 0 FOR UPDATE');
    return;
}

# All that shows of one run, which is then rolled back. How far a statement came before it failed
# depends on the order of its rows, and so does the partition that an error names.
sub effects_of_run {
    my ($run, @settings) = @_;
    $wire->value(q{SELECT setval('counter', 1), setval('keyed_serial_seq', 1000), setval('calls_call_id_seq', 1)});
    $wire->value(join '', map {"$_;"} 'BEGIN', map {"SET LOCAL $_"} @settings, 'ROLE reader');
    my $reply = $run->();
    my ($error) = $reply =~ /^(error .*)/m;
    my $effects = defined $error ? $error =~ s/"(moving|part1)_\w+"/"$1"/gr : join "\n", (sort split /\n/, $reply),
      $wire->value('RESET ROLE; SET LOCAL pg_margin.mode = off; SELECT effects()');
    $wire->value('ROLLBACK');
    return $effects;
}

sub effects_of {
    my ($statement, @settings) = @_;
    return effects_of_run(sub { $wire->simple("$statement; SET CONSTRAINTS ALL IMMEDIATE") }, @settings);
}

# The change comes after the transaction's snapshot and the statement's plan.
sub effects_while_changed {
    my ($statement, $column, @settings) = @_;
    my $effects = effects_of_run(sub { $wire->interrupted($statement, sub { $changer->value("CALL change_tables($column)") }) },
        q{transaction_isolation = 'repeatable read'}, @settings);
    $changer->value('CALL restore_tables()');
    return $effects;
}

sub compare {
    my ($kind, $case, $how, $effects) = @_;
    $total{$kind}++;
    return if $effects eq $case->{stock};
    my %count;
    $count{$_}++ for split /\n/, $effects;
    $count{$_}-- for split /\n/, $case->{stock};
    my @lines = map { ($count{$_} > 0 ? '+ ' : '- ') . substr $_, 0, 200 } grep { $count{$_} } sort keys %count;
    push @{ $wrong{$kind} }, join "\n", "WRITES_SEED=$case->{seed}, $how: $case->{statement}", @lines[ 0 .. min(5, $#lines) ];
    return;
}

sub with_xids {
    my @run    = @_;
    my $next   = 'SELECT pg_current_xact_id()';
    my $before = $wire->value($next);
    return effects_of(@run) . "\nxids " . ($wire->value($next) - $before);
}

sub counted {
    my ($column) = @_;
    return $wire->value("SELECT $column FROM pg_margin_status; SELECT FROM pg_margin_reset()") + 0;
}

# Each run also makes every foreign-key check and cascade pause at that step.
sub compare_rescues {
    my ($case) = @_;
    for my $step (pick(1, 2), pick(3 .. 8), pick(9 .. 100)) {
        compare(rescued => $case, "step $step",
            with_xids($case->{statement}, 'pg_margin.mode = resolve', "pg_margin.debug_rescue_at = $step"));
        $total{rescues} += counted('rescues') > 0;
    }
    return;
}

sub compare_changed {
    my ($case) = @_;
    for my $column ('NULL', pick(q{'k'}, q{'a'})) {
        my $step = pick(1 .. 4);
        compare(changed => { %{$case}, stock => effects_while_changed($case->{statement}, $column) },
            "step $step, change_tables($column)",
            effects_while_changed($case->{statement}, $column, 'pg_margin.mode = resolve', "pg_margin.debug_rescue_at = $step"));
        $total{changed_rescues} += counted('rescues') > 0;
    }
    return;
}

sub compare_race {
    my ($case) = @_;
    compare(raced => $case, 'raced',
        with_xids($case->{statement}, map {"pg_margin.$_"} 'mode = resolve', 'min_cost = 0', 'learning_share = -1', 'error_bound = 1', 'io_error_bound = 1'));
    $total{races} += counted('trials') > 0;
    return;
}

# Every plan's trial runs, and they leave nothing but the table locks that EXPLAIN takes too.
sub compare_trials {
    my ($case) = @_;
    my $query = "\$q\$$case->{statement}\$q\$";
    my ($planned, $tried) =
      map { with_xids("SELECT bool_and((ms IS NOT NULL) = $_) FROM pg_margin_explain($query, $_)") } 'false', 'true';
    compare(tried => { %{$case}, stock => $planned }, 'tried', $tried) if $tried !~ /^error cannot run trials/;
    return;
}

# A statement that a rule makes several, or that the role may not run, has none. The dead rows of
# one run can change them, so they are listed anew for each.
sub compare_rivals {
    my ($case) = @_;
    my $query  = "\$q\$$case->{statement}\$q\$";
    my $rivals = "FROM pg_margin_explain($query) WHERE difference IS NOT NULL";
    my @hints  = $wire->simple("SET LOCAL ROLE reader; SELECT DISTINCT hint $rivals ORDER BY 1") =~ m{^row (/\*.*)}mg;
    for my $hint (@hints) {
        my $queryid = $wire->value("SET LOCAL ROLE reader; SELECT pg_margin_force($query, hint) $rivals AND hint = \$h\$$hint\$h\$ LIMIT 1")
          or next;
        compare(forced => $case, $hint, effects_of($case->{statement}, 'pg_margin.mode = resolve'));
        $total{steered} += $wire->value("SELECT count(*) FROM pg_margin_verdicts WHERE queryid = '$queryid' AND calls > 0") > 0;
        $wire->value("SELECT pg_margin_release('$queryid'), pg_margin_reset()");
    }
    return;
}

sub each_case {
    my ($work) = @_;
    for my $seed ($first .. $last) {
        load(int($seed / WRITES_PER_SCHEMA)) if $seed == $first || $seed % WRITES_PER_SCHEMA == 0;
        $work->({ seed => $seed, statement => $_ }) for random_write($seed), $seed == 0 ? @WRITTEN_OUT : ();
        $wire->value('VACUUM calls');
    }
    return;
}

each_case(sub {
    my ($case) = @_;
    $case->{stock} = with_xids($case->{statement});
    $tags{$_}++ for $case->{stock} =~ /^(tag (?:INSERT|UPDATE|DELETE|MERGE|SELECT))(?: 0)? [1-9]/mg, $case->{stock} =~ /^(error .*)/;
    compare_rescues($case);
    compare_race($case);
    compare_trials($case);
    compare_changed($case) if $case->{statement} !~ /;/;
});

# A pin is mirrored into a table, which takes xids of its own. So these come last, and count none.
each_case(sub {
    my ($case) = @_;
    $case->{stock} = effects_of($case->{statement});
    compare_rivals($case);
});

note "$tags{$_} $_" for sort keys %tags;
note join ', ', map {"$total{$_} $_"} sort keys %total;
is join("\n\n", @{ $wrong{$_} // [] }), '', "$total{$_} $_ runs have stock's effects" for qw(rescued raced tried changed forced);
log_is_clean($node);

SKIP: {
    skip 'too few statements to judge what they cover', 6 if $last - $first < 29;
    is join(', ', grep { !$tags{"tag $_"} } qw(INSERT UPDATE DELETE MERGE SELECT)), '', 'each kind of statement came to rows';
    is join(', ', grep { /^error/ && !/violates|permission denied|could not obtain lock/ } sort keys %tags), '',
      'those that fail do so on purpose';
    cmp_ok $total{rescues}, '>', $total{rescued} / 3, 'many forced rescues happened';
    cmp_ok $total{changed_rescues}, '>', $total{changed} / 10, '... and some while the tables changed';
    cmp_ok $total{races},   '>', $total{raced} / 2,   'most statements were raced';
    cmp_ok $total{steered}, '>', $total{forced} / 2,  'most rivals ran to their end';
}

done_testing;
