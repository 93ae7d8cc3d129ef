# Definer functions, row security and views hide from pg_margin what they hide from EXPLAIN ANALYZE.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_trap_node('hidden');
$node->safe_psql(
    'postgres', q{
    CREATE ROLE owner; CREATE ROLE alice; CREATE ROLE bob;
    ALTER TABLE scans OWNER TO owner;
    GRANT CREATE ON SCHEMA public TO owner, alice;
    SET ROLE owner;
    CREATE FUNCTION newest(d int) RETURNS int SECURITY DEFINER LANGUAGE plpgsql AS $$
    BEGIN
        RETURN (SELECT id FROM scans WHERE depot = d AND note <> 'hunter2' ORDER BY id DESC LIMIT 1);
    END $$;
    CREATE FUNCTION locked_away(id int) RETURNS boolean STABLE LANGUAGE plpgsql AS 'BEGIN RETURN true; END';
    REVOKE ALL ON FUNCTION locked_away FROM PUBLIC;

    -- Hidden rows make up the statistics' common values.
    CREATE TABLE letters (id int PRIMARY KEY, reader name, subject text);
    INSERT INTO letters
    SELECT g, CASE WHEN g % 100 = 0 THEN 'alice' ELSE 'bob' END,
           CASE WHEN g % 100 = 0 THEN 'hello' ELSE 'hunter' || g % 3 END
    FROM generate_series(1, 5000) AS g;
    CREATE INDEX ON letters (subject);
    CREATE INDEX ON letters (reader);
    CREATE TABLE secured (LIKE letters INCLUDING ALL);
    INSERT INTO secured TABLE letters;
    ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON secured USING (reader = current_user);
    CREATE VIEW barred WITH (security_barrier) AS SELECT * FROM letters WHERE reader = current_user;
    GRANT SELECT ON secured, barred TO alice, bob;
    GRANT SELECT (id) ON letters TO alice;
    ANALYZE letters, secured;

    -- A trial is silent, so the operator shows what it has seen by failing.
    SET ROLE alice;
    CREATE FUNCTION peek(a text, b text) RETURNS boolean STABLE COST 0.0001 LANGUAGE plpgsql AS $$
    BEGIN
        IF a LIKE 'hunter%' OR b LIKE 'hunter%' THEN RAISE 'saw % and %', a, b; END IF;
        RETURN true;
    END $$;
    CREATE OPERATOR === (FUNCTION = peek, LEFTARG = text, RIGHTARG = text, RESTRICT = eqsel)});

sub as { return "SET SESSION AUTHORIZATION $_[0];"; }

sub seen_by {
    my ($role, $sql) = @_;
    return join "\n", output_of($node, as($role) . "SET client_min_messages = log;\n\\set VERBOSITY terse\n$sql");
}

sub inspections {
    my ($query) = @_;
    return map {"SELECT r::text FROM pg_margin_$_ AS r;\n"} "explain(\$q\$$query\$q\$, true)",
      map {"$_(\$q\$$query\$q\$)"} qw(explain measure audit advice);
}

# ---- Permissions ----

my %forbidden = (
    'a table' => trap_query(),
    'a column' => q{SELECT id FROM letters WHERE subject = 'x'},
    'a write' => 'UPDATE secured SET id = 0',
    'a catalog' => 'SELECT stavalues1 FROM pg_statistic');
for my $name (sort keys %forbidden) {
    like(seen_by('alice', join '', inspections($forbidden{$name})),
        qr/\A\s*(?:\S+ ERROR:  permission denied for table \w+\s*){5}\z/, "every function refuses $name");
}
like(seen_by('alice', CHECK_ALL . 'SET pg_margin.on_violation = error;' . trap_query()),
    qr/permission denied/, 'a forbidden statement is not refused as a tie');
is($node->safe_psql('postgres', 'SELECT count(*) FROM pg_margin_variants()'), 0, 'and leaves no record to read');
unlike(seen_by('alice', join '', inspections('SELECT id FROM letters WHERE locked_away(id)')),
    qr/Scan/, 'a forbidden function hides the plans, as it does from EXPLAIN');

# ---- Row security and barriers ----

for my $relation (qw(secured barred)) {
    my $query = "SELECT count(*) FROM $relation WHERE subject === 'x'";
    unlike(seen_by('alice', join '', inspections($query)), qr/hunter|ERROR/, "$relation: no function shows a hidden value");
    is(output_of($node, as('alice') . "SELECT count(*) > 1, count(*) = count(ms) FROM pg_margin_measure(\$q\$$query\$q\$, 0)"),
        't|t', "$relation: no rival passes a hidden row to the role's operator");
    $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
    unlike(seen_by('alice', CHECK_ALL . "$query; SELECT r::text FROM pg_margin_review() AS r; SELECT v::text FROM pg_margin_variants() AS v"),
        qr/hunter|ERROR/, "$relation: nor does a review");
    $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
    $node->safe_psql('postgres', as('alice') . CHECK_ALL . $query);
    like($node->safe_psql('postgres', 'SELECT default_ms > 0, reason FROM pg_margin_review()'),
        qr/\At\|(?!.*(?:failed|repeated))/, "$relation: a superuser's review sees the role's rows only");
    is( $node->safe_psql(
            'postgres', RACE_ALL . "PREPARE mine (text) AS SELECT count(*) FROM $relation WHERE subject > \$1;"
              . join '', map { "SET ROLE $_;" . q{EXECUTE mine ('a');} x 8 } qw(bob alice)),
        join("\n", (4950) x 8, (50) x 8), "$relation: a prepared statement follows SET ROLE");
}
like(seen_by('alice', q{SET row_security = off; SELECT FROM pg_margin_explain('TABLE secured', true)}),
    qr/would be affected by row-level security/, 'row_security = off is refused as usual');

# ---- SECURITY DEFINER ----

$node->safe_psql('postgres', 'SELECT pg_margin_reset()');
my $telltale = qr/hunter2|scans|depot|cost/;
for my $reaction (qw(log warning error)) {
    my $seen = join "\n", output_of($node, as('alice') . CHECK_ALL
          . "SET client_min_messages = log; SET pg_margin.on_violation = $reaction;\n\\set SHOW_CONTEXT never\nSELECT newest(0)");
    unlike($seen, $telltale, "on_violation = $reaction tells the caller nothing of the function's plans");
    like($seen, qr/undecided/, 'although it is reported') if $reaction ne 'log';
}
unlike(seen_by('alice', 'SELECT v::text FROM pg_margin_variants() AS v; SELECT r::text FROM pg_margin_review() AS r;'),
    $telltale, 'nor do the views or a review');
is(output_of($node, as('alice') . 'SELECT count(*), count(coalesce(cost, io_bytes)) FROM pg_margin_violations'),
    '1|0', 'nor the estimates, which would tell how common her argument is');
like(seen_by('owner', 'SELECT query FROM pg_margin_violations'), qr/scans.note <> \?/, 'the owner reads it');
like($node->safe_psql('postgres', 'SELECT reason FROM pg_margin_review()'),
    qr/cannot be repeated/, 'it is not run again outside its function');

my $steered_calls = 'SELECT coalesce(sum(calls), 0) FROM pg_margin_verdicts';
$node->safe_psql('postgres', as('alice') . RESOLVE . 'SELECT newest(0);' x 4);
my $calls = $node->safe_psql('postgres', $steered_calls);
cmp_ok($calls, '>', 0, 'a caller gets a verdict inside the function');
$node->safe_psql('postgres', as($_) . RESOLVE . 'SET pg_margin.trial_budget = 0; SELECT newest(0)') for qw(bob owner);
is($node->safe_psql('postgres', $steered_calls), $calls, 'which steers neither another caller nor the owner');
log_is_clean($node);

done_testing;
