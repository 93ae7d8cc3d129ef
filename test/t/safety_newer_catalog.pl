# No plan that trusts a newer catalog than the statement's snapshot gives its answer.
use strict;
use warnings;

use MarginFaults qw(log_is_clean);
use Mirror qw(replayed_by);
use Test::More;
use Unnoticed;

my $primary = start_resolving_node('primary', 'hot_standby_feedback = on', 'constraint_exclusion = on');
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

# The planner takes no shelf for open and no copy for lent, and reads all copies for each shelf.
my $SCHEMA = <<'END';
SET client_min_messages = warning;
DROP SCHEMA IF EXISTS library CASCADE; CREATE SCHEMA library; SET search_path = library;
CREATE TABLE shelves (shelf int, open int) WITH (autovacuum_enabled = off);
CREATE TABLE copies (shelf int, price int, lent int) WITH (autovacuum_enabled = off);
CREATE TABLE fees (shelf int, fee int) PARTITION BY RANGE (fee);
CREATE TABLE low_fees PARTITION OF fees FOR VALUES FROM (0) TO (10);
CREATE TABLE high_fees (LIKE fees);
INSERT INTO shelves SELECT g, 0 FROM generate_series(1, 200) g;
INSERT INTO copies SELECT g, price FROM unnest('{1, 1000}'::int[]) price, generate_series(1, 3000) g;
INSERT INTO fees VALUES (1, 1); INSERT INTO high_fees VALUES (1, 50);
CREATE INDEX ON copies (lent);
ANALYZE shelves, copies, fees;
UPDATE shelves SET open = 1; UPDATE copies SET lent = price;
ALTER TABLE copies ADD CONSTRAINT dear CHECK (price > 1) NOT VALID;
CREATE FUNCTION doubled(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN 2 * $1;

-- A lock that is new to the transaction makes it read what has changed in the catalog.
CREATE TABLE news ();
CREATE FUNCTION has_news() RETURNS boolean STABLE LANGUAGE plpgsql AS 'BEGIN RETURN EXISTS (TABLE library.news); END';
END
my $FROM = 'FROM library.shelves JOIN library.copies USING (shelf) WHERE open = 1 AND lent > 0 AND NOT (SELECT library.has_news())';
my $DELETE = 'DELETE FROM library.copies WHERE price = 1;';

# The query, what is changed once it has its snapshot, and whether it is rescued all the same.
my @CASES = (
    [ 'rows are deleted', "SELECT sum(price) $FROM", $DELETE, 1 ],
    [ 'a unique index is built', "SELECT sum(price) $FROM", "$DELETE CREATE UNIQUE INDEX ON library.copies (shelf)", 0 ],
    [   'a constraint is validated', "SELECT count(*) $FROM AND price <= 1",
        "$DELETE ALTER TABLE library.copies VALIDATE CONSTRAINT dear", 0 ],
    [   'a partition is attached', "SELECT count(*), (SELECT sum(fee) FROM library.fees) $FROM",
        'ALTER TABLE library.fees ATTACH PARTITION library.high_fees DEFAULT', 0 ],
    [   'an inlined function is replaced', "SELECT sum(library.doubled(price)) $FROM",
        'CREATE OR REPLACE FUNCTION library.doubled(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN 3 * $1', 0 ]);

sub change {
    $primary->safe_psql('postgres', shift);
    return replayed_by($standby, $primary);
}

for my $node ($primary, $standby) {
    my $wire = Wire->new($node);
    for my $case (@CASES) {
        my ($name, $query, $change, $rescues) = @{$case};
        change($SCHEMA);
        $wire->value('SELECT pg_margin_reset()');
        my $stock = on_stock($wire, $query) =~ s/^columns.*\n//r;
        is($wire->interrupted($query, sub { change($change) }), $stock, 'on the ' . $node->name . ", when $name");
        is(rescues($wire), $rescues, $rescues ? '... it is rescued' : '... it is not rescued');
    }
}

change($SCHEMA);
my $wire  = Wire->new($primary);
my $query = "SELECT sum(price) $FROM";
$wire->value($query) for 1 .. 3;
$wire->value('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
change("$DELETE CREATE UNIQUE INDEX ON library.copies (shelf)");
as_on_stock($wire, "a verdict gives stock's answer in a transaction that is older than the index", $query);
$wire->value('COMMIT');

log_is_clean($_) for $primary, $standby;
done_testing;
