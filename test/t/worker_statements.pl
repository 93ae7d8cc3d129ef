# The worker races a statement wherever it was written, or says why it cannot.
use strict;
use warnings;

use MarginTest;
use Operator;
use PostgreSQL::Test::Utils;
use Test::More;
use Wire;

my $node = start_node('statements', WHOLE_RACES);
load_trap($node);

sub sql { return $node->safe_psql('postgres', shift) }

sub run_thrice {
    my ($call, $setup) = @_;
    sql('SELECT pg_margin_reset()');
    for (1 .. 3) {
        sql(($setup // BACKGROUND) . $call);
        drain($node);
    }
    return;
}

# Only a verdict under the statement's own key is ever used.
sub gets_verdict {
    my ($call, $name) = @_;
    run_thrice($call);
    return is sql('SELECT calls > 0 FROM pg_margin_verdicts'), 't', $name;
}

sub newest { return 'SELECT length(note) FROM ' . ($_[1] // 'scans') . " WHERE depot = $_[0] ORDER BY id DESC LIMIT 1" }

gets_verdict trap_query('0 AND id::oid <> 99999999::oid'), 'an oid constant is not taken for a table';

sql('CREATE VIEW all_scans AS SELECT * FROM scans');
my %bodies = (
    'an assignment'                => 'n := (' . newest('wanted') . ')',
    'an assignment with a cast'    => 'amount := (' . newest('wanted') . ')',
    'an assignment to an element'  => 'list[2] := (' . newest('wanted') . ')',
    'a RETURN'                     => 'RETURN (' . newest('wanted') . ')',
    'a condition'                  => 'IF 7 < (' . newest('wanted') . ') THEN n := 1; END IF',
    'an EXISTS'                    => 'RETURN EXISTS (SELECT FROM (' . newest('wanted') . ') AS s WHERE length > 7)::int',
    'an expression of no variable' => 'n := 1 + (' . newest(0) . ')',
    'an expression over a view'    => 'n := (' . newest('wanted', 'all_scans') . ')');
for my $kind (sort keys %bodies) {
    sql('CREATE OR REPLACE FUNCTION f(wanted int) RETURNS int LANGUAGE plpgsql AS $$'
          . "DECLARE n int; amount numeric(12, 2); list int[]; BEGIN $bodies{$kind}; RETURN n; END \$\$");
    gets_verdict 'SELECT f(0)', "$kind in PL/pgSQL is raced";
}

for my $cast ('CAST($1 AS int)', 'CAST(($1) AS int)') {
    my $wire = Wire->new($node);
    $wire->value(BACKGROUND . 'SELECT pg_margin_reset()');
    for (1 .. 3) {
        $wire->extended(newest($cast), [0], 0);
        drain($node);
    }
    is sql('SELECT calls > 0 FROM pg_margin_verdicts'), 't', "so is a parameter whose type comes from $cast";
    like sql('SELECT query FROM pg_margin_violations'), qr/depot = \Q$cast\E ORDER/, '... which is shown as written';
}

sql('CREATE TYPE place AS (depot int, shelf int)');
gets_verdict 'PREPARE p (place) AS ' . newest('$1.depot') . q{; EXECUTE p ('(0,1)')}, "so is a parameter's field";

sql('CREATE OR REPLACE FUNCTION f(wanted int) RETURNS int RETURN (' . newest('0 AND id + 1 > wanted') . ')');
gets_verdict 'SELECT f(0)', 'so is an SQL function that is one RETURN';
sql('CREATE OR REPLACE FUNCTION f(wanted int) RETURNS int BEGIN ATOMIC ' . newest('0 AND id + 1 > wanted', 'all_scans') . '; END');
gets_verdict 'SELECT f(0)', 'and a BEGIN ATOMIC body';
like sql('SELECT query FROM pg_margin_violations'), qr/SELECT .*FROM all_scans/s, 'which is shown with its view';
is sql('SELECT outcome FROM pg_margin_review((SELECT queryid FROM pg_margin_verdicts))'), 'measured', 'and can be reviewed';

for my $command ('CREATE TABLE kept AS ' . newest(0), 'CREATE TABLE kept AS ' . newest(0, 'all_scans'),
    newest(0) =~ s/FROM/INTO kept FROM/r, 'EXPLAIN ANALYZE ' . newest(0))
{
    gets_verdict "SELECT 'secret' \\; $command \\; DROP TABLE IF EXISTS kept", "in a batch, $command is raced";
    is sql('SELECT query FROM pg_margin_violations'), $command, 'and only its own text is kept';
}

sql(<<'END');
CREATE TABLE requests (depot int);
CREATE FUNCTION look_up() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM note FROM scans WHERE depot = 0 AND id + 1 > (SELECT min(depot) FROM added) ORDER BY id DESC LIMIT 1;
    RETURN NULL;
END $$;
CREATE TRIGGER look_up AFTER INSERT ON requests REFERENCING NEW TABLE AS added EXECUTE FUNCTION look_up();
END
for my $runner (qw(session background)) {
    run_thrice('INSERT INTO requests VALUES (0)', RESOLVE . "SET pg_margin.trial_runner = $runner;");
    is sql('SELECT outcome, reason FROM pg_margin_violations'), 'undecided|the statement reads a transition table',
      "with the $runner runner, a transition table is given as the reason";
}

# The assignment leaves the array expanded.
sql(<<'END');
CREATE TYPE mood AS ENUM ('fine');
CREATE FUNCTION with_list(list mood[]) RETURNS int LANGUAGE plpgsql AS $$
DECLARE n int;
BEGIN
    list[1] := 'fine';
    SELECT length(note) INTO n FROM scans WHERE depot = 0 AND cardinality(list) > 0 ORDER BY id DESC LIMIT 1;
    RETURN n;
END $$;
END
gets_verdict q{SELECT with_list('{fine,fine}')}, 'a small array is passed to the worker';
sql('SELECT pg_margin_reset()');

# The peak memory of a connection, in megabytes, that passes a large value to a checked statement.
sub peak_in {
    my $mode = shift;
    my $status = sql("SET pg_margin.mode = $mode; SET pg_margin.search_budget = '1min';"
          . q{SELECT FROM with_bytes(convert_to(repeat('x', 20000000), 'UTF8')), generate_series(1, 1);} x 2
          . q{SELECT pg_read_file('/proc/self/status')});
    return $status =~ /VmHWM:\s*(\d+)/ ? $1 / 1024 : die "no peak in: $status";
}

SKIP: {
    skip 'this system does not tell a process its peak memory', 1 if !-r '/proc/self/status';
    sql(<<'END');
CREATE FUNCTION with_bytes(bytes bytea) RETURNS void LANGUAGE plpgsql
SET pg_margin.min_cost = 0 SET pg_margin.error_bound = 1 AS $$
BEGIN
    PERFORM note FROM scans WHERE depot = 0 AND length(bytes) > 0 ORDER BY id DESC LIMIT 1;
END $$;
END
    cmp_ok peak_in('resolve'), '<', peak_in('off') + 40, 'a large value is not written out';
}

SKIP: {
    skip 'transaction_timeout came with 17', 2 if sql('SHOW server_version_num') < 170_000;
    sql(q{CREATE FUNCTION dawdle() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
          BEGIN PERFORM pg_sleep(0.02) WHERE current_setting('application_name') = ''; RETURN 0; END $$;
          ALTER DATABASE postgres SET transaction_timeout = '10ms'});
    local $ENV{PGOPTIONS} = '-c transaction_timeout=0';
    gets_verdict q{SET pg_margin.search_budget = '1min';} . trap_query('dawdle()'), 'transaction_timeout does not hold for the worker';
    unlike slurp_file($node->logfile), qr/transaction timeout/, 'and never ends it';
}

done_testing;
