# A review or the worker runs a role's own functions. They get that role's rights, and no more.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_trap_node('replay', q{pg_margin.review_budget = '500ms'});

# Both functions run a command, but only when their statement is being repeated: folded() while it
# is planned, filtered() in its trials.
$node->safe_psql(
    'postgres', q{
    CREATE ROLE bob;
    CREATE TABLE private AS SELECT 1 AS id;
    GRANT SELECT ON scans TO bob;
    GRANT CREATE ON SCHEMA public TO bob;
    SET ROLE bob;
    CREATE TABLE notes (note text);
    CREATE FUNCTION if_repeated(command text) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        IF current_setting('transaction_read_only')::boolean
           AND current_setting('application_name') <> 'author' THEN
            EXECUTE command;
        END IF;
    END $$;
    CREATE FUNCTION folded(command text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM if_repeated(command);
        RETURN true;
    END $$;
    CREATE FUNCTION filtered(id int, command text) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM if_repeated(command);
        RETURN true;
    END $$});

my $bob = 'SET application_name = author; SET SESSION AUTHORIZATION bob;' . CHECK_ALL;

sub flag {
    return $node->safe_psql('postgres', 'SELECT pg_margin_reset();' . $bob . trap_query_with(shift));
}

sub queue {
    return $node->safe_psql('postgres',
        $bob . BACKGROUND . trap_query_with(shift));
}

sub reason_in_review {
    flag(shift);
    return $node->safe_psql('postgres', 'SELECT reason FROM pg_margin_review()');
}

sub reason_in_worker {
    $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
    queue(shift);
    worker_catches_up($node) or die 'the worker is stuck';
    return $node->safe_psql('postgres', 'SELECT reason FROM pg_margin_variants()');
}

my $superuser = $node->safe_psql('postgres', 'SELECT quote_ident(session_user)');
my $failed = qr/cannot be repeated|failed in its trial/;
my %refused = (
    "read another's table" => 'TABLE private',
    'reset the role' => 'RESET ROLE',
    'reset the session' => 'RESET SESSION AUTHORIZATION',
    'become a superuser' => "SET SESSION AUTHORIZATION $superuser",
    'lift review_budget' => 'SET pg_margin.review_budget = 100000',
    'leave read-only' => 'SET transaction_read_only = off',
    'write' => 'INSERT INTO notes VALUES (1)');
for my $where ([ 'a review', \&reason_in_review ], [ 'the worker', \&reason_in_worker ]) {
    my ($name, $reason_of) = @{$where};
    unlike($reason_of->(q{folded('TABLE notes') AND filtered(id, 'SELECT 1 / (current_user = ''bob'')::int')}),
        $failed, "$name runs as the role");
    for my $deed (sort keys %refused) {
        like($reason_of->("folded('$refused{$deed}')") . "\n" . $reason_of->("filtered(id, '$refused{$deed}')"),
            qr/$failed.*\n.*$failed/, "in $name it cannot $deed");
    }
}

flag(q{folded('SELECT pg_advisory_lock(1), set_config(''work_mem'', ''77MB'', false)')});
is( output_of(
        $node, q{SELECT FROM pg_margin_review();
        SELECT current_setting('work_mem'), count(*) FROM pg_locks WHERE locktype = 'advisory'}),
    '4MB|0', "it leaves no setting or lock in the reviewer's session");

flag(q{folded('DO $$ BEGIN RAISE query_canceled; END $$')});
is(error_of($node, 'SELECT FROM pg_margin_review()'), '', 'it cannot pose as a cancel and fail the whole review');

my $endless = q{folded('SELECT pg_sleep(3600)')};
flag($endless);
is(error_of($node, q{SET statement_timeout = '60s'; SELECT FROM pg_margin_review()}), '', 'it cannot hold a review for ever');
$node->safe_psql('postgres', 'SELECT pg_margin_reset()');
queue($endless);
ok(worker_catches_up($node), 'nor the worker');
log_is_clean($node);

done_testing;
