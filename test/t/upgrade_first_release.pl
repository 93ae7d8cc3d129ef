# What the first release wrote opens whole, and all that it offered is still there.
use strict;
use warnings;

use Detour;
use MarginTest qw(load_trap trap_query);
use Mirror qw(dump_of restore);
use PostgreSQL::Test::Utils;
use Test::More;

my $release = $ENV{PG_MARGIN_RELEASE}
  or plan skip_all => 'the first release is built from the git history, which is missing';

# That release times races on the real clock, so the slow plan sleeps.
my $node = start_detour_node('release',
    map { "test.detour_$_ = 'SELECT pg_sleep(0.3)'" } qw(in_trial for_real));
my ($store_file, $pin_file) = map { $node->data_dir . "/$_" } qw(pg_stat/pg_margin.stat pg_margin.pins);

sub sql { return $node->safe_psql('postgres', shift) }

sub format_of { return unpack 'x8 L', slurp_file(shift) }

sub restart_with {
    my ($library_path, %files) = @_;
    $node->stop(undef, fail_ok => 1);
    unlink $store_file, $pin_file;
    append_to_file($_, $files{$_}) for keys %files;
    $node->append_conf('postgresql.conf', "dynamic_library_path = '$library_path'");
    return $node->start;
}

sub offered {
    return split /\n/, sql(<<'END');
WITH member AS (
    SELECT classid, objid FROM pg_depend
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_margin'))
SELECT format('function %s: %s %s, %s', proname, name, type::regtype, has_function_privilege('public', oid, 'EXECUTE'))
FROM pg_proc, unnest(proargnames, coalesce(proallargtypes, proargtypes::oid[])) AS argument (name, type)
WHERE (tableoid, oid) IN (TABLE member)
UNION ALL
SELECT format('view %s: %s %s, %s', relname, attname, atttypid::regtype, has_table_privilege('public', oid, 'SELECT'))
FROM pg_class AS c JOIN pg_attribute ON attrelid = oid WHERE (c.tableoid, oid) IN (TABLE member)
UNION ALL
SELECT concat_ws(' ', 'setting', name, vartype, unit, context, value)
FROM pg_settings LEFT JOIN unnest(enumvals) AS value ON true WHERE name LIKE 'pg\_margin.%'
END
}

sub sqlstates_of {
    my (undef, undef, $errors) =
      $node->psql('postgres', "\\set VERBOSITY sqlstate\n$_[0]", on_error_stop => 0);
    return join ' ', $errors =~ /ERROR:  (\w{5})/g;
}

my $tie = 'SET pg_margin.min_cost = 0; SET pg_margin.on_violation = error;'
  . 'SELECT id FROM twins WHERE a = 7 AND b = 7;' x 4;
my $mistakes = <<"END";
SELECT pg_margin_pin(5); SELECT pg_margin_pin(0); SELECT pg_margin_pin(NULL);
SELECT pg_margin_import('{}'); SELECT pg_margin_explain('VACUUM');
SET ROLE pg_monitor; SELECT pg_margin_exclude(5, 10); RESET ROLE;
SET pg_margin.mode = observe; $tie
END

# ---- The first release ----

sql(<<'END');
DROP EXTENSION pg_margin;
CREATE EXTENSION pg_margin VERSION '1.0';
UPDATE pg_proc SET probin = 'pg_margin' WHERE probin = '$libdir/pg_margin';
CREATE TABLE twins AS SELECT g AS id, g % 100 AS a, g % 100 AS b FROM generate_series(1, 10000) AS g;
CREATE INDEX ON twins (a);
CREATE INDEX ON twins (b);
ANALYZE twins;
END
restart_with("$release:\$libdir");

my %queries = (
    verdict       => newest(),
    pin           => newest('0 AND id > 0'),
    any_constants => newest('0 AND id <> -1'),
    large_value   => q{EXECUTE large (repeat('x', 100000))});
my $prepare = 'PREPARE large (text) AS ' . newest('0 AND note <> $1') . ';';
my @names   = sort keys %queries;

learn($node, $queries{$_}, $prepare) for @names;
sql(<<'END');
SELECT pg_margin_pin(queryid, any_constants => query ~ 'id <>') FROM pg_margin_verdicts WHERE query ~ '>';
SELECT pg_margin_exclude(1), pg_margin_reject(2, 10);
END
my @offered   = offered();
my $sqlstates = sqlstates_of($mistakes);
my $export    = sql('SELECT pg_margin_export()');

# A class's id lasts only as long as the server runs.
my $columns = join ', ', grep { $_ ne 'class_id' } map { /^function pg_margin_variants: (\w+)/ } @offered;
my $controls = 'SELECT userid, dbid, queryid, control FROM pg_margin_controls ORDER BY queryid';
my $contents = "SELECT $columns FROM pg_margin_variants() ORDER BY queryid, parameters; $controls;"
  . 'SELECT classes, variants, ms_per_cost FROM pg_margin_status';
my $written = sql($contents);
is(verdict($node, q{count(*), count(*) FILTER (WHERE state = 'pinned')}), '4|3', 'the first release has verdicts and pins');
$node->stop;
my %files = map { $_ => slurp_file($_) } $store_file, $pin_file;
is(format_of($_), 1, '... and saves them in format 1') for keys %files;

# ---- Today's library ----

# With no trial, so that nothing can have been learned again.
sub steered {
    my $setup = "$prepare SET pg_margin.trial_budget = 0;";
    return join ' ', grep { routes($node, $setup . $queries{$_}) eq 'F' } @names;
}

restart_with('$libdir', %files);
is(sql("BEGIN; ALTER EXTENSION pg_margin UPDATE; $contents; ROLLBACK"), $written, 'its store, pins and controls open whole');
is(sql('SELECT pg_margin_export()'), $export, '... and export as they did');
$node->append_conf('postgresql.conf', 'pg_margin.keep_constants = on');
$node->reload;
$node->poll_query_until('postgres', q{SELECT current_setting('pg_margin.keep_constants') = 'on'}) or die 'no reload';
sql('SELECT pg_margin_exclude(1)');
$node->stop;
is(format_of($_), 2, "... and are saved in today's format") for keys %files;
$node->start;
is(sql("BEGIN; ALTER EXTENSION pg_margin UPDATE; $contents; ROLLBACK"), $written, '... with nothing lost');
is(steered(), "@names", 'its verdicts and pins steer');

restart_with('$libdir', $pin_file => $files{$pin_file});
is(steered(), 'any_constants large_value pin', 'its pin file alone, as after a crash, brings the pins');
is(routes($node, newest('0 AND id <> -2')), 'F', '... also for other constants');
is(sql($controls), "|5|1|exclude\n10|5|2|reject", '... and the controls');
forget($node);
is(steered(), 'any_constants large_value pin', '... which outlive a reset');

restart_with('$libdir');
is(sql("SELECT imported FROM pg_margin_import(\$json\$$export\$json\$)"), "t\nt\nt", 'its export is imported');
is(steered(), 'any_constants pin verdict', '... and steers, but for the value that was too large to export');

ok(slurp_file('test/releases/pg_margin--1.0.sql') eq slurp_file("$release/pg_margin--1.0.sql"), 'its SQL script is unchanged');
forget($node);
load_trap($node);
sql('SET pg_margin.rescue = on;' . trap_query());
sql(<<'END');
CREATE VIEW own_status AS SELECT * FROM pg_margin_status;
CREATE VIEW own_verdicts AS SELECT * FROM pg_margin_verdicts;
CREATE VIEW own_variants AS SELECT * FROM pg_margin_variants();
REVOKE SELECT ON pg_margin_verdicts FROM PUBLIC;
END
sql('ALTER EXTENSION pg_margin UPDATE');
is(sql('SELECT checks FROM own_status; SELECT query, state FROM own_verdicts; SELECT query, cure FROM own_variants'),
    sql('SELECT checks FROM pg_margin_status; SELECT query, state FROM pg_margin_verdicts; SELECT query, cure FROM pg_margin_variants()'),
    "the update keeps users' views");
ok($node->poll_query_until('postgres', q{SELECT count(*) = 2 FROM pg_margin_mirror WHERE kind = 'pin'}),
    '... mirrors the pins that were imported');
is(sql(q{SELECT has_table_privilege('public', 'pg_margin_verdicts', 'SELECT')}), 'f', '... and privileges');
sql('GRANT SELECT ON pg_margin_verdicts TO PUBLIC');
is(status($node, 'rescues'), 1, '... and shows the rescue from before it');
my %today = map { $_ => 1 } offered();
for my $kind (qw(function view setting)) {
    my @of_kind = grep { /^$kind / } @offered or die "the first release has no $kind";
    is(join("\n", grep { !$today{$_} } @of_kind), '', "each $kind is as it was");
}

is(sqlstates_of($mistakes), $sqlstates, 'errors have the same SQLSTATEs');
like($sqlstates, qr/^(\w{5} ){6}MV001/, '... among them MV001');
forget($node);
like(sqlstates_of($tie), qr/MV002/, '... and a race that nobody wins raises MV002');

restart_with('$libdir', $pin_file => $files{$pin_file});
sql('SELECT pg_margin_sync(); CREATE DATABASE restored');
is(sql('SELECT kind, count(*) FROM pg_margin_mirror GROUP BY 1 ORDER BY 1'), "exclude|1\npin|3\nreject|1",
    "the first release's pin file is mirrored");
restore($node, 'restored', dump_of($node));
$node->safe_psql('restored', 'ANALYZE; SELECT pg_margin_sync()');
is(join(' ', grep { routes($node, "\\connect restored\nSET pg_margin.trial_budget = 0; $queries{$_}") eq 'F' } qw(any_constants pin)),
    'any_constants pin', '... and comes through a dump');

my @everywhere = ('-?,--help', '-h,--host', '-p,--port', '-U,--username', '-d,--dbname', '-w,--no-password', '-W,--password');
my %flags = (
    ''        => ['-V,--version'],
    bench     => [qw(--json --passes --converge --max-passes --runs --reset)],
    calibrate => [qw(--json --cutoff --runs)],
    report    => [qw(--json --html --limit)]);
for my $command (sort keys %flags) {
    my ($help) = run_command([ 'pg_margin', $command || (), '--help' ]);
    $help =~ s/, +--/,--/g;
    is(join(' ', grep { $help !~ /^ +\Q$_\E\s/m } @everywhere, @{ $flags{$command} }), '', "pg_margin $command has its flags");
}

done_testing();
