# A write is steered only where another order of its rows can bring no deadlock and no violation.
use strict;
use warnings;

use MarginFaults qw(log_is_clean);
use Test::More;
use Unnoticed;

my $node = start_resolving_node('order');
my $wire = Wire->new($node);

# The planner takes no seat for booked, and walks that index. The one on row has the other order.
$node->safe_psql('postgres', <<'END');
CREATE TABLE seats (id int PRIMARY KEY, row_ int, booked int, place int UNIQUE) WITH (autovacuum_enabled = off);
INSERT INTO seats SELECT g, 80001 - g, NULL, NULL FROM generate_series(1, 80000) g;
CREATE INDEX seats_booked ON seats (booked);
CREATE INDEX seats_row ON seats (row_);
CREATE TABLE plain_log (id int);
CREATE TABLE numbered_log (number serial, id int);
ANALYZE seats;
UPDATE seats SET booked = id, place = CASE WHEN id > 79980 THEN id + 1 END;
VACUUM seats;
END
my $WHERE = 'WHERE booked > 0 AND row_ BETWEEN 1 AND 20';

sub rolled_back { return map { "BEGIN; SELECT setval('numbered_log_number_seq', 1); $_; ROLLBACK" } @_ }

sub is_fast { return pages_of($wire, shift) < 500 }

# The UPDATE and the MERGE succeed only in stock's order: each seat takes the place that the one before has left.
my %reordered = (
    'an UPDATE'               => "UPDATE seats SET place = place - 1 $WHERE RETURNING id",
    'an UPDATE beside a dequeue' => 'WITH one AS (SELECT id FROM seats free WHERE id = 1 FOR UPDATE SKIP LOCKED)'
      . " UPDATE seats SET place = place - (TABLE one) $WHERE RETURNING id",
    'a lock beside another'   => "SELECT id FROM seats $WHERE AND EXISTS (SELECT FROM seats WHERE id = 1 FOR SHARE) FOR UPDATE",
    'a DELETE'                => "DELETE FROM seats $WHERE RETURNING id",
    'a locking read'          => "SELECT id FROM seats $WHERE FOR UPDATE",
    'a write in WITH'         => "WITH gone AS (DELETE FROM seats $WHERE RETURNING id) TABLE gone",
    'an INSERT that numbers'  => "INSERT INTO numbered_log (id) SELECT id FROM seats $WHERE RETURNING *",
    'a MERGE'                 => "MERGE INTO seats USING (SELECT id FROM seats $WHERE) s ON seats.id = s.id"
      . ' WHEN MATCHED THEN UPDATE SET place = place - 1');
for my $name (sort keys %reordered) {
    $wire->value('SELECT pg_margin_reset()');
    as_on_stock($wire, "$name keeps stock's order", rolled_back(($reordered{$name}) x 6));
    is($wire->value(q{SELECT DISTINCT state, reason FROM pg_margin_verdicts}),
        'proposed|it differs where no trial can vouch for it, as in the order of its rows, so only a pin makes it run', '... and the faster plan is reported');
}

$wire->value('SELECT pg_margin_reset(); SET pg_margin.debug_page_time = 0');
as_on_stock($wire, 'so does an UPDATE from a list', rolled_back((<<'END') x 6));
UPDATE seats SET place = place - 1 FROM (SELECT unnest('{79983, 79982, 79981}'::int[])) list (id)
WHERE seats.id = list.id AND booked > 0 RETURNING seats.id
END
$wire->value('RESET pg_margin.debug_page_time');

my $delete = $reordered{'a DELETE'};
$wire->value('SELECT pg_margin_reset()');
$wire->value($_) for rolled_back(($delete) x 6);
ok(!is_fast($delete), 'it does not run');
$wire->value('SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts');
ok(is_fast($delete), '... until it is pinned');
$wire->value('SELECT pg_margin_release(queryid) FROM pg_margin_verdicts');

my %harmless = (
    'an ORDER BY fixes the order' => "SELECT id FROM seats $WHERE ORDER BY id FOR UPDATE",
    'locked rows are skipped'     => "SELECT count(*) FROM (SELECT FROM seats $WHERE FOR UPDATE SKIP LOCKED) free",
    'any one row will do'         => "SELECT count(*) FROM (SELECT FROM seats $WHERE LIMIT 1 FOR UPDATE) one",
    'one row is written'          => "UPDATE seats SET place = -(SELECT count(*) FROM seats s $WHERE) WHERE id = 7 RETURNING place",
    'groups are in order'         => "INSERT INTO numbered_log (id) SELECT row_ FROM seats $WHERE GROUP BY row_ ORDER BY row_ RETURNING *",
    'a queue is emptied'          => "DELETE FROM seats WHERE id IN (SELECT id FROM seats free $WHERE FOR UPDATE SKIP LOCKED)",
    'the target has no key'       => "INSERT INTO plain_log SELECT id FROM seats $WHERE");
for my $name (sort keys %harmless) {
    $wire->value('SELECT pg_margin_reset()');
    as_on_stock($wire, "where $name", rolled_back(($harmless{$name}) x 6));
    ok(is_fast($harmless{$name}), '... the faster plan runs');
}

log_is_clean($node);
done_testing;
