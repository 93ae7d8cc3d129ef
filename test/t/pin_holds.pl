# A generated statement that is forced or frozen keeps its scans and joins under other statistics and
# costs, or is shown as lapsed, and returns stock's rows. PIN_QUERIES and PIN_SEED choose how many, and which.
use strict;
use warnings;

use JSON::PP qw(decode_json);
use List::Util qw(min);
use MarginTest;
use PostgreSQL::Test::Utils;
use RandomQuery;
use RandomSchema;
use Test::More;

use constant QUERIES_PER_SCHEMA => 20;
use constant HINTS_PER_QUERY    => 3;

my $first = $ENV{PIN_SEED} // 0;
my $last  = $first + ($ENV{PIN_QUERIES} // 40) - 1;

my $node = start_node(
    'pins_hold', "search_path = 'random, public'", 'pg_margin.mode = resolve', 'pg_margin.trial_budget = 0',
    "pg_margin.search_budget = '1min'", 'pg_margin.min_cost = 0', 'pg_margin.on_violation = ignore');
sub sql { return $node->safe_psql('postgres', shift) }

sql('CREATE ROLE reader; CREATE SCHEMA random;' . <<'END');
CREATE FUNCTION public.plan_in(mode text, query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    line text;
    plan text := '';
BEGIN
    PERFORM set_config('pg_margin.mode', mode, true);
    FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
        plan := plan || line || E'\n';
    END LOOP;
    RETURN plan;
END $$;

CREATE FUNCTION public.rows_in(mode text, query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    one record;
    total numeric := 0;
BEGIN
    PERFORM set_config('pg_margin.mode', mode, true);
    FOR one IN EXECUTE query LOOP
        total := total + hashtextextended(one::text, 0);
    END LOOP;
    RETURN total;
END $$;

-- Gives every table another size, and takes away half of the columns' statistics.
CREATE FUNCTION public.mislead(salt int) RETURNS void LANGUAGE sql SECURITY DEFINER SET pg_margin.mode = off AS $$
    UPDATE pg_class SET relpages = 1, reltuples = 10 ^ (abs(hashtext(relname || salt)) % 4)
    WHERE relnamespace = 'random'::regnamespace AND relkind = 'r';
    DELETE FROM pg_statistic USING pg_class
    WHERE starelid = pg_class.oid AND relnamespace = 'random'::regnamespace AND hashtext(relname || staattnum || salt) > 0;
$$;

-- With no hint, it freezes. The changes of statistics and costs are undone, and so is the pin.
CREATE FUNCTION public.pin_and_change(query text, hint text, listed text, salt int, costs text[]) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
    result jsonb;
BEGIN
    IF hint IS NULL THEN
        PERFORM rows_in('resolve', query), pg_margin_freeze();
    ELSE
        PERFORM pg_margin_force(query, hint);
    END IF;
    result := jsonb_build_object('hint', hint, 'listed', listed, 'has_or', query ~ '\mOR\M', 'pinned', plan_in('resolve', query));
    BEGIN
        PERFORM mislead(salt);
        PERFORM set_config(split_part(cost, '=', 1), split_part(cost, '=', 2), true) FROM unnest(costs) AS cost;
        result := result || jsonb_build_object(
            'stock', plan_in('off', query), 'later', plan_in('resolve', query),
            'same_rows', rows_in('resolve', query) = rows_in('off', query), 'lapsed', EXISTS (SELECT FROM pg_margin_verdicts WHERE reason ~ '^the pin has lapsed'));
        RAISE SQLSTATE 'UNDO0';
    EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
        NULL;
    END;
    PERFORM pg_margin_release(queryid) FROM pg_margin_verdicts;
    PERFORM pg_margin_reset();
    RETURN result;
END $$;
GRANT EXECUTE ON FUNCTION pg_margin_reset TO reader;
END

sub costs {
    return join ',', 'random_page_cost=' . pick(0.1, 1.1, 40), 'seq_page_cost=' . pick(0.1, 1, 10),
      'cpu_tuple_cost=' . pick(0.001, 0.01, 1), 'work_mem=' . pick('64kB', '64MB');
}

# Of more tables than RandomQuery joins.
sub wide_join {
    srand shift;
    return 'SELECT t1.* FROM plain1 t1' . join '', map {
        sprintf ' JOIN %s t%d ON t%2$d.id = t%d.%s AND t%2$d.k < %d', pick(qw(plain1 plain2 plain3)), $_, pick(1 .. $_ - 1),
          pick(qw(k a)), pick(5, 30)
    } 2 .. pick(5, 6);
}

sub script_of {
    my $seed = shift;
    my ($query) = $seed % 5 == 0 ? wide_join($seed) : random_query($seed);
    my @changes = map { "$seed + $_, '{@{[ costs() ]}}'" } 0, 1;
    return <<"END";
SELECT '$seed', pin_and_change(\$\$$query\$\$, NULL, plan_in('off', \$\$$query\$\$), $changes[0]);
SELECT '$seed', pin_and_change(\$\$$query\$\$, hint, plan, $changes[1])
FROM (SELECT hint, min(plan) AS plan FROM pg_margin_explain(\$\$$query\$\$) WHERE hint <> ''
      GROUP BY hint HAVING count(*) = 1 ORDER BY md5(hint) LIMIT @{[ HINTS_PER_QUERY ]}) AS listed;
END
}

# Whether an index is read alone or backward, and what kind of join a method makes, are the planner's.
sub scans_and_joins {
    my @nodes = map { s/  \(cost=.*//r =~ s/^\s*(->)?\s*//r } split /\n/, shift;
    return join "\n", sort map { s/ Only| Backward| (Left|Right|Full|Semi|Anti)\b//gr =~ s/Loop Join/Loop/r }
      grep { /^((Seq|Index|Index Only|Bitmap \w+) Scan|Nested Loop|(Hash|Merge) [\w ]*Join$)/ } @nodes;
}

# A pin cannot tell a table's children apart, which EXPLAIN numbers, nor scans of one alias beneath an OR. Children that are read alike are one scan.
# Nor can it tell a join to a Result, which adds no alias, from the join beneath.
sub is_ambiguous {
    my ($plan, $has_or) = @_;
    my %ways;
    return 1 if $plan =~ /->  Result/ && $plan =~ /Nested Loop/;
    for (split /\n/, scans_and_joins($plan)) {
        my ($way, $table, $alias) = /^(.*) on (\w+) (\w+)_\d+$/ or next;
        my $is_child = $table =~ /^(part|parent|child)/;
        return 1 if !$is_child && $has_or;
        next if !$is_child;
        $ways{$alias}{ $way =~ s/part\d_\d/part/r } = 1;
    }
    return grep { keys %{$_} > 1 } values %ways;
}

my (%total, @not_taken, @moved, @wrong_rows);
for (my $seed = $first; $seed <= $last; $seed += QUERIES_PER_SCHEMA) {
    sql(random_schema(int($seed / QUERIES_PER_SCHEMA)));
    my $script = join '', map { script_of($_) } $seed .. min($last, $seed + QUERIES_PER_SCHEMA - 1);
    for my $line (split /\n/, sql("SET ROLE reader; $script")) {
        my ($of_seed, $json) = split /\|/, $line, 2;
        my $case = decode_json($json);
        my ($listed, $pinned, $stock, $later) = map { scans_and_joins($case->{$_}) } qw(listed pinned stock later);
        my $name = "PIN_SEED=$of_seed: " . ($case->{hint} // 'frozen');
        $total{ defined $case->{hint} ? 'forced' : 'frozen' }++;
        $total{lapsed} += $case->{lapsed};
        $total{held}   += $later eq $listed && $stock ne $listed;
        push @not_taken,  $name if $pinned ne $listed;
        push @moved,      $name if $later ne $listed && !$case->{lapsed} && !is_ambiguous($case->{listed}, $case->{has_or});
        push @wrong_rows, $name if !$case->{same_rows};
    }
}
note join ', ', map { "$total{$_} $_" } sort keys %total;

my $pins = $total{forced} + $total{frozen};
is join("\n", @not_taken),  '', "$pins pins give their plan";
is join("\n", @moved),      '', '... and still do under other statistics and costs, unless they are shown as lapsed';
is join("\n", @wrong_rows), '', "... with stock's rows";
cmp_ok $total{held},   '>', $pins / 2,  'most hold against a planner that would choose otherwise';
cmp_ok $total{lapsed}, '<', $pins / 10, 'few lapse';
unlike slurp_file($node->logfile), qr/WARNING|PANIC|terminated by signal/, 'nothing leaked or crashed';

done_testing();
