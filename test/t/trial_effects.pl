# A trial runs as its caller would, and nothing that it does reaches the caller.
use strict;
use warnings;

use Detour;
use Test::More;

my $node = start_detour_node('effects');
my $query = newest();

$node->safe_psql(
    'postgres', <<'SQL');
CREATE ROLE alice;
CREATE TABLE journal (id int);
CREATE SEQUENCE tickets;
CREATE FUNCTION write_journal() RETURNS void LANGUAGE sql AS 'INSERT INTO journal VALUES (1)';
CREATE FUNCTION write_scratch() RETURNS void LANGUAGE plpgsql AS 'BEGIN INSERT INTO scratch VALUES (1); END';
CREATE FUNCTION take(queue refcursor) RETURNS int STABLE LANGUAGE plpgsql
AS 'DECLARE n int; BEGIN FETCH queue INTO n; RETURN n; END';
CREATE FUNCTION finish(queue refcursor) RETURNS void STABLE LANGUAGE plpgsql AS 'BEGIN CLOSE queue; END';
CREATE FUNCTION own_cursor() RETURNS int STABLE LANGUAGE plpgsql
AS 'DECLARE own CURSOR FOR SELECT 1; BEGIN OPEN own; RETURN take(own); END';
CREATE FUNCTION chatter() RETURNS void LANGUAGE plpgsql
AS $$ BEGIN RAISE INFO 'chatter'; RAISE WARNING 'chatter'; END $$;
SQL

# A rival can win only if what it does in its trial raises no error.
sub wins {
    my ($action, $setup) = @_;
    forget($node);
    return learn($node, $query, ($setup // '') . action(rival_in_trial => $action)) =~ /F$/;
}

# Runs the statement until it has been tried, and returns what $after then prints.
sub after_trials {
    my ($action, $before, $after) = @_;
    forget($node);
    my ($status, $output, $messages) = $node->psql('postgres',
        $before . action(rival_in_trial => $action) . "$query \\g /dev/null\n" x 4 . $after);
    die "failed or not tried: $messages" if $status != 0 || status($node, 'trials') == 0;
    return wantarray ? ($output, $messages) : $output;
}

is(after_trials('SELECT write_journal()', '', 'SELECT count(*) FROM journal'),
    0, 'a STABLE function cannot write through a volatile one');
is(after_trials("SELECT nextval('tickets')", '', 'SELECT is_called FROM tickets'),
    'f', '... or advance a sequence');
is(after_trials('SELECT write_scratch()', 'CREATE TEMP TABLE scratch (id int);', 'TABLE scratch'),
    '', 'a write that read-only allows is rolled back');
is(after_trials('SELECT pg_advisory_lock(1)', '', "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"),
    0, 'no lock is left behind');
is(after_trials('SELECT', 'BEGIN;', 'INSERT INTO journal VALUES (1) RETURNING id; ROLLBACK'),
    1, 'the transaction can write afterwards');

my $queue = 'DECLARE queue CURSOR WITH HOLD FOR SELECT generate_series(1, 100);';
is(after_trials("SELECT take('queue')", "BEGIN; $queue", 'FETCH queue'), 1, "the caller's cursor does not move");
is(after_trials("SELECT take('queue')", $queue, 'FETCH queue'), 1, '... nor does a held one');
is(after_trials("SELECT finish('queue')", $queue, 'FETCH queue'), 1, '... nor is it closed');
ok(wins('SELECT own_cursor()', $queue), 'a trial may use cursors of its own');

my ($output, $messages) = after_trials('SELECT 1 / 0', 'BEGIN;', "$query; COMMIT");
is($output, 1000, 'a rival that raises an error leaves the statement and its transaction whole');
unlike($messages, qr/division/, '... the user sees nothing of it');
is(verdict($node, 'count(*)'), 0, '... and it loses');

($output, $messages) = after_trials('SELECT chatter()', '', '');
unlike($messages, qr/chatter/, "a trial's messages are not the user's");
is(length to_routes($messages), 4, '... while those of each real execution are');

my $as_alice = "SELECT 1 / (current_user = 'alice')::int";
ok(wins($as_alice, 'SET ROLE alice;'), 'a trial runs as the caller');
forget($node);
is(routes($node, 'SET ROLE alice;' . action(rival_in_trial => 'TABLE journal') . "$query;" x 4),
    'SSSS', '... with no more than its permissions');
ok(wins('TABLE journal'), '... which suffice for the owner');

$node->safe_psql('postgres', 'REVOKE SELECT ON parcels FROM PUBLIC');
forget($node);
like(errors_of($node, "SET ROLE alice; SET pg_margin.min_cost = 0; $query"),
    qr/permission denied for table parcels/, 'a statement that the role may not run fails');
is(status($node, 'trials'), 0, '... without a trial');

my $needs_row = 'SELECT 1 / count(*) FROM journal';
ok(wins($needs_row, 'BEGIN; INSERT INTO journal VALUES (1);'), "a trial sees the caller's uncommitted rows");

$node->safe_psql('postgres', 'INSERT INTO journal VALUES (1)');
my $session = $node->background_psql('postgres');
$session->query_safe(
    action(rival_in_trial => $needs_row) . 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$node->safe_psql('postgres', 'DELETE FROM journal');
forget($node);
$session->query("$query;" x 8);
like(to_routes($session->{stderr}), qr/F$/, '... and rows deleted since its snapshot');
$session->quit;

done_testing();
