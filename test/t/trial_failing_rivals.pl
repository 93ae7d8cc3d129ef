# A rival that fails loses, and the user sees nothing of it. A trial leaves nothing behind.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_trap_node('rivals');

# The default plan meets only the newest rows; a plan that sorts meets row 1 too.
$node->safe_psql(
    'postgres', q{
    CREATE FUNCTION at_row_1(id int, command text) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
    BEGIN
        IF id = 1 THEN EXECUTE command; END IF;
        RETURN true;
    END $$;
    CREATE FUNCTION fail(state text) RETURNS void STABLE LANGUAGE plpgsql AS $$
    BEGIN
        RAISE INFO 'about to fail';
        RAISE 'failed' USING ERRCODE = state;
    END $$;
    CREATE FUNCTION recurse() RETURNS int STABLE LANGUAGE plpgsql AS $$
    BEGIN
        RETURN recurse();
    END $$;
    CREATE TABLE notes (note text);
    CREATE FUNCTION write_note() RETURNS void LANGUAGE sql AS 'INSERT INTO notes VALUES (1)'});

sub rival_fails {
    my ($session, $name, $condition) = @_;
    my $query = trap_query_with($condition);
    my $offset = -s $node->logfile;
    my $measured = $session->query(
        "SELECT bool_or(ms IS NULL) AND bool_or(ms IS NOT NULL) FROM pg_margin_measure(\$q\$$query\$q\$, 0)");
    is($measured, 't', "$name: a rival fails");
    my $out = $session->query("SELECT FROM pg_margin_reset(); $query; $query");
    is(ids_in($out) . $session->{stderr}, join(' ', (trap_ids()) x 2), "$name: the user gets rows and no message");
    unlike(slurp_file($node->logfile, $offset), qr/ERROR|WARNING/, "$name: nor does the log");
    $session->{stderr} = '';
    return;
}

my $session = $node->background_psql('postgres', on_error_stop => 0);
$session->query_safe(RACE_ALL . q{SET temp_file_limit = '64kB'; SET max_stack_depth = '200kB'});
my %commands = (
    'a write' => 'SELECT write_note()',
    'an oversized value' => 'SELECT repeat(chr(120), 2000000000)',
    'a stack overflow' => 'SELECT recurse()',
    'temp_file_limit' => 'SELECT count(*) FROM generate_series(1, 1000000)',
    map { ("SQLSTATE $_" => "SELECT fail(''$_'')") } qw(53200 57014 55P03 40001 40P01 XX000));
rival_fails($session, 'a division by zero', '1 / (id - 1) >= 0');
rival_fails($session, $_, "at_row_1(id, '$commands{$_}')") for sort keys %commands;
is($node->safe_psql('postgres', 'SELECT count(*) FROM notes'), 0, 'no trial wrote a row');

SKIP: {
    my $pid = $session->query_safe('SELECT pg_backend_pid()');
    skip 'a cap on memory needs prlimit, and no sanitizer', 4 unless cap_memory($pid, 300);
    my $hungry = 'SELECT repeat(chr(120), 900000000)';
    $session->query($hungry . ' IS NULL');
    like($session->{stderr}, qr/out of memory/, 'the connection is short of memory');
    $session->{stderr} = '';
    rival_fails($session, 'out of memory', "at_row_1(id, '$hungry')");
}
$session->quit;

my ($out, $err) = output_of($node, RACE_ALL . trap_query_with('1 / (id - 45000) >= 0'));
is(scalar(() = $err =~ /division by zero/g), 1, 'an error that every plan raises is raised once');

# A rollback undoes neither a sequence nor a session's advisory lock.
$node->safe_psql(
    'postgres', q{
    CREATE FUNCTION count_call() RETURNS boolean LANGUAGE plpgsql AS $$
    BEGIN
        RETURN nextval('calls') > 0;
    END $$;
    CREATE FUNCTION counts(id int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
    BEGIN
        RETURN count_call();
    END $$});
my $trials = "SELECT FROM pg_margin_explain('" . trap_query_with('counts(id)') . "', true)";
my $sequence = 'CREATE TEMP SEQUENCE calls; SELECT FROM nextval(\'calls\');';
is(output_of($node, "$sequence $trials; SELECT last_value FROM calls"),
    1, 'a trial does not advance a sequence');
is(output_of($node, "$sequence BEGIN; SELECT FROM counts(1); $trials; SELECT last_value FROM calls"),
    2, 'not even through an expression that the transaction has already evaluated');
my $locks = trap_query_with(q{at_row_1(id, 'SELECT pg_advisory_lock(1)')});
is( output_of(
        $node, "SELECT FROM pg_margin_measure(\$q\$$locks\$q\$, 0);
                SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"),
    0, 'nor does it keep an advisory lock');
log_is_clean($node);

done_testing;
