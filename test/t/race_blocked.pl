# A lock that a trial or a planning meets is no evidence: the race goes on once it is gone.
use strict;
use warnings;

use Detour;
use MarginTest;
use Test::More;

my $node = start_detour_node('blocked');
$node->safe_psql('postgres', 'CREATE TABLE gate ()');

my $holder = $node->background_psql('postgres');
my $at_gate = action(rival_in_trial => 'SELECT FROM gate');

$holder->query_safe('BEGIN; LOCK gate');
is learn($node, newest(), $at_gate), 'SSSSSSS', 'while its trials meet a lock, the rival does not win';
is violation($node, 'outcome, reason'), 'undecided|a trial would have had to wait for a lock', 'and the race is open';
$holder->query_safe('COMMIT');
like learn($node, newest(), $at_gate), qr/F$/, 'it wins once the lock is gone';

forget($node);
$holder->query_safe('BEGIN; LOCK gate');
$node->safe_psql('postgres', BACKGROUND . $at_gate . newest());
ok $node->poll_query_until('postgres', q{SELECT reason LIKE '%wait for a lock' FROM pg_margin_violations}),
  'the worker meets the lock too';
$holder->query_safe('COMMIT');
worker_catches_up($node);
is verdict($node, 'state'), 'probation', 'and takes up its job again by itself';

# The function is folded at each planning, and goes to the gate in all but the user's.
$node->safe_psql('postgres', <<'END');
CREATE FUNCTION zero() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        EXECUTE 'SELECT FROM gate';
    END IF;
    RETURN 0;
END $$
END
forget($node);
$holder->query_safe('BEGIN; LOCK gate');
is learn($node, newest('zero()')), 'SSSSSSS', 'a search that meets a lock finds nothing';
$holder->query_safe('COMMIT');
like learn($node, newest('zero()')), qr/F$/, 'and is made again';

$holder->quit;
done_testing;
