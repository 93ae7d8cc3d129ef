# Every rival of a generated query returns stock's rows, and so does the query in every mode, and
# when it is rescued at a random step, also while another connection changes the rows and the keys.
# DIFFERENTIAL_QUERIES and DIFFERENTIAL_SEED choose how many queries, and which. DIFFERENTIAL_SECONDS
# ends the run early.
use strict;
use warnings;

use Digest::MD5 qw(md5_hex);
use File::Basename qw(dirname);
use List::Util qw(min);
use MarginTest;
use PostgreSQL::Test::Utils;
use RandomQuery;
use RandomSchema;
use Test::More;
use Wire;

use constant QUERIES_PER_SCHEMA => 100;

my $first    = $ENV{DIFFERENTIAL_SEED} // 0;
my $last     = $first + ($ENV{DIFFERENTIAL_QUERIES} // 400) - 1;
my $deadline = time + ($ENV{DIFFERENTIAL_SECONDS} // 'inf');

my @nodes = (
    'Left Join', 'Full Join', 'Semi Join', 'Anti Join', 'Nested Loop', 'Merge Join', 'Hash Join', 'Memoize',
    'Index Only Scan', 'Bitmap Heap Scan', 'SubPlan', 'InitPlan', 'CTE Scan', 'Recursive Union', 'WindowAgg',
    'SetOp', 'Merge Append', 'Gather', 'guarded');

my $node = start_node(
    'answers', "search_path = 'random, public'", 'pg_margin.mode = off', "pg_margin.trial_budget = '10min'",
    "pg_margin.search_budget = '1min'", 'pg_margin.min_cost = 0', 'pg_margin.error_bound = 1',
    'pg_margin.max_trial_share = 1', 'pg_margin.on_violation = ignore', 'enable_partitionwise_join = on',
    "shared_preload_libraries = 'pg_margin, auto_explain'", "auto_explain.log_min_duration = '1d'");
$node->safe_psql('postgres',
    'CREATE ROLE reader; GRANT SET ON PARAMETER pg_margin.debug_rescue_at, auto_explain.log_analyze TO reader;'
      . join '', map { slurp_file(dirname(__FILE__) . "/../lib/$_.sql") } qw(differential meanwhile));
my ($wire, $other) = map { Wire->new($node) } 1, 2;

sub as_reader {
    my $script = shift;
    return $node->safe_psql('postgres', "SET ROLE reader; $script");
}

# Starting workers takes longer than all the rest, so few queries get them.
sub planner_settings {
    my $seed = shift;
    return map { "SET LOCAL $_;" } (
        chance(0.5) ? 'random_page_cost = ' . pick(0.1, 1.1) : (),
        chance(0.1) ? 'enable_partitionwise_aggregate = on'  : (),
        chance(0.1) ? "work_mem = '64kB'"                    : (),
        chance(0.1) ? 'join_collapse_limit = 1'              : (),
        chance(0.03) ? 'geqo_threshold = 2'                  : (),
        ($seed < 1000 ? $seed % 10 : $seed % 100) == 7
        ? ('max_parallel_workers_per_gather = ' . (1 + $seed / 10 % 2), 'parallel_setup_cost = 0', 'parallel_tuple_cost = 0',
            'min_parallel_table_scan_size = 0', 'min_parallel_index_scan_size = 0')
        : ());
}

sub case_of {
    my $seed = shift;
    my ($query, $ordered) = random_query($seed);
    my $settings = join ' ', planner_settings($seed);
    my @steps    = (pick(1 .. 8), pick(1 .. pick(30, 100, 1000)));
    return { seed => $seed, query => $query, ordered => $ordered, settings => $settings, steps => \@steps };
}

sub describe {
    my $case = shift;
    return "DIFFERENTIAL_SEED=$case->{seed}: $case->{settings} " . ($case->{script} // $case->{query});
}

my (%total, %seen, @wrong_rivals, @wrong_modes, @wrong_rescues, @wrong_meanwhile);

sub compare_rivals {
    my @cases   = @_;
    my $names   = join ',', @nodes;
    my @results = split /\n/, as_reader(
        join "\n",
        map {
            "BEGIN; $_->{settings} SELECT * FROM compare_rivals(\$\$$_->{query}\$\$, '$_->{ordered}', '{$names}'); COMMIT;"
        } @cases);
    die 'a query has no result' if @results != @cases;
    for my $case (@cases) {
        my ($empty, $rivals, $wrong, $seen) = split /\|/, shift(@results), -1;
        $case->{fails_on_stock} = $empty eq '';
        $total{ $case->{fails_on_stock} ? 'failed_on_stock' : 'queries' }++;
        next if $case->{fails_on_stock};
        $total{with_rows} += $empty eq 'f';
        $total{rivals}    += $rivals;
        $seen{$_}++ for split /,/, $seen;
        push @wrong_rivals, describe($case) . " -- $wrong" if $wrong ne '';
    }
    return;
}

# Races between plans this fast seldom have a winner. With no trials, fallback = io runs a rival anyway.
my %modes = (
    off      => 'SET LOCAL pg_margin.mode = off;',
    observe  => 'SET LOCAL pg_margin.mode = observe;',
    resolve  => 'SET LOCAL pg_margin.mode = resolve; SET LOCAL pg_margin.io_error_bound = 1;',
    steered  => 'SET LOCAL pg_margin.mode = resolve; SET LOCAL pg_margin.io_error_bound = 1;'
      . 'SET LOCAL pg_margin.trial_budget = 0; SET LOCAL pg_margin.fallback = io;');

# Runs each case on stock and then after each of its setups, and describes the runs whose rows differ.
sub differing_runs {
    my ($setups_of, @cases) = @_;
    my $script = '';
    for my $case (@cases) {
        $script .= "BEGIN; $case->{settings} $_\n\\echo result\n@{[ $case->{script} // $case->{query} ]}; COMMIT;\n" for $modes{off}, $setups_of->($case);
    }
    my (undef, @results) = split /^result\n/m, as_reader("$script\\echo result\n\\echo end");
    my @wrong;
    for my $case (@cases) {
        my @setups = $setups_of->($case);
        my ($stock, @digests) = map { md5_hex($case->{ordered} ? $_ : sort split /^/) } splice @results, 0, 1 + @setups;
        push @wrong, map { describe($case) . " -- $setups[$_]" } grep { $digests[$_] ne $stock } 0 .. $#setups;
    }
    die 'a query has no result' if "@results" ne 'end';
    return @wrong;
}

# Each runs twice: as it is checked, and then from what was remembered.
sub compare_modes {
    my @cases = @_;
    push @wrong_modes, differing_runs(sub { map { ($modes{$_}) x 2 } qw(observe steered resolve) }, @cases);
    $total{in_every_mode} += @cases;
    $total{steered}       += $node->safe_psql('postgres',
        "SELECT count(*) FROM pg_margin_verdicts WHERE calls > 0; SELECT FROM pg_margin_reset()");
    return;
}

# A rescuer's rows come from its trial, or from a second run if the statement is instrumented.
sub rescue_setups {
    my $case = shift;
    return map {
            "SET LOCAL pg_margin.mode = resolve; SET LOCAL pg_margin.debug_rescue_at = $case->{steps}[$_];"
          . 'SET LOCAL auto_explain.log_analyze = ' . ($case->{seed} + $_) % 2 . ';'
    } 0, 1;
}

sub through_cursor {
    my $case    = shift;
    my $options = ('', 'NO SCROLL')[ $case->{seed} % 2 ];
    return { %{$case}, script => "DECLARE c $options CURSOR FOR $case->{query}; FETCH $case->{steps}[0] c; FETCH ALL c" };
}

sub compare_rescues {
    my @cases = ((grep { $_->{seed} % 10 == 7 || $_->{seed} % 3 } @_), map { through_cursor($_) } grep { $_->{seed} % 3 == 0 } @_);
    push @wrong_rescues, differing_runs(\&rescue_setups, @cases);
    $total{forced_runs} += 2 * @cases;
    $total{rescues}     += $node->safe_psql('postgres', 'SELECT rescues FROM pg_margin_status; SELECT FROM pg_margin_reset()');
    return;
}

sub rows_after {
    my ($case, $setup, $meanwhile) = @_;
    $wire->value("BEGIN; SET LOCAL ROLE reader; $case->{settings} $setup");
    my @lines = split /\n/, $wire->interrupted($case->{query}, $meanwhile);
    $wire->value('COMMIT');
    return join "\n", $case->{ordered} ? @lines : sort @lines;
}

# The query has its snapshot and its plan by the time of the change, so stock's rows stay the same.
sub compare_changed {
    my @cases = @_;
    for my $case (@cases) {
        my $column = ('NULL', q{'k'}, 'NULL', q{'a'})[ $case->{seed} / 3 % 4 ];
        my $stock  = rows_after($case, $modes{off}, sub { });
        my $rows   = rows_after($case, (rescue_setups($case))[0], sub { $other->value("CALL change_tables($column)") });
        $other->value('CALL restore_tables()');
        push @wrong_meanwhile, describe($case) . " -- change_tables($column)" if $rows ne $stock;
    }
    $total{changed_runs}    += @cases;
    $total{changed_rescues} += $node->safe_psql('postgres', 'SELECT rescues FROM pg_margin_status; SELECT FROM pg_margin_reset()');
    return;
}

sub agreement {
    my ($digest, $query, $ordered) = @_;
    return as_reader(
        "SELECT bool_or(agrees), bool_and(agrees), count(*) > 1 FROM plans_against($digest, \$\$$query\$\$, $ordered)");
}

$node->safe_psql('postgres', <<'END');
CREATE TABLE mirrored AS SELECT g AS up, -g AS down FROM generate_series(1, 200) g;
CREATE INDEX ON mirrored (down);
GRANT SELECT ON mirrored TO reader;
END
my $all      = 'SELECT * FROM mirrored WHERE down < -100';
my $digest_of = sub { "digest_in('off', '$_[0]', $_[1])" };
is agreement($digest_of->($all, 'false'), $all, 'false'), 't|t|t', 'the method passes plans with the same rows';
is agreement($digest_of->("$all AND up <> 150", 'false'), $all, 'false'), 'f|f|t', 'it fails every plan for one row too many';
is agreement($digest_of->("$all LIMIT 1", 'false'), "$all LIMIT 1", 'false'), 't|f|t',
  'it singles out a rival that returns another row';
is agreement($digest_of->($all, 'true'), $all, 'true'), 't|f|t', 'and one that returns them in another order';

for (my $seed = $first; $seed <= $last && time < $deadline;) {
    my $schema = int($seed / QUERIES_PER_SCHEMA);
    my @cases  = map { case_of($_) } $seed .. min($last, ($schema + 1) * QUERIES_PER_SCHEMA - 1);
    $node->safe_psql('postgres', random_schema($schema));
    compare_rivals(@cases);
    $seed += @cases;
    @cases = grep { !$_->{fails_on_stock} } @cases;
    compare_modes(grep { $_->{seed} < 1000 ? $_->{seed} % 4 == 3 : $_->{seed} % 25 == 7 } @cases);
    compare_rescues(@cases);
    compare_changed(grep { $_->{seed} % 3 == 0 } @cases);
    note join ', ', map({ "$total{$_} $_" } sort keys %total), @wrong_rivals + @wrong_modes + @wrong_rescues + @wrong_meanwhile . ' wrong';
}

is join("\n", @wrong_rivals), '', "$total{rivals} rivals of $total{queries} queries return stock's rows";
is join("\n", @wrong_modes),  '', 'every mode returns the same rows';
is join("\n", @wrong_rescues), '', "so do $total{forced_runs} runs with $total{rescues} rescues";
is join("\n", @wrong_meanwhile), '', "... and $total{changed_runs} with $total{changed_rescues} rescues while the tables change";
unlike slurp_file($node->logfile), qr/WARNING|PANIC|terminated by signal/, 'nothing leaked or crashed';

SKIP: {
    skip 'too few queries to judge what they cover', 6 if $total{queries} < 400;
    cmp_ok $total{with_rows}, '>', $total{queries} / 2, 'most queries return rows';
    cmp_ok $total{rivals},    '>', $total{queries} * 3, 'they have rivals';
    cmp_ok $total{steered},   '>', 0,                   'some really ran on a rival';
    cmp_ok $total{rescues},   '>', $total{forced_runs} / 2, 'most forced rescues happened';
    cmp_ok $total{changed_rescues}, '>', $total{changed_runs} / 5, '... and many while the tables changed';
    is join(', ', grep { !$seen{$_} } @nodes), '', 'the rivals have every kind of node';
}

done_testing;
