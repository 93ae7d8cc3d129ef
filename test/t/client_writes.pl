# bench and calibrate time the reading part of writes and locking reads, and have no effect.
use strict;
use warnings;

use IPC::Run ();
use JSON::PP qw(decode_json);
use MarginTest;
use Test::More;

my $node = start_node('main');
load_trap($node);
$node->safe_psql(
    'postgres', q{
    CREATE SEQUENCE firings;
    CREATE TABLE archive (id int PRIMARY KEY, ticket serial);
    CREATE FUNCTION count_firing() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM nextval('firings'); RETURN NEW; END$$;
    CREATE TRIGGER each_row BEFORE UPDATE OR DELETE ON scans FOR EACH ROW EXECUTE FUNCTION count_firing();
    CREATE TRIGGER each_statement BEFORE INSERT ON archive EXECUTE FUNCTION count_firing();
    CREATE VIEW next_scan AS SELECT id FROM scans WHERE depot = 0 ORDER BY id DESC LIMIT 1 FOR UPDATE});

sub client {
    my ($script, @arguments) = @_;
    IPC::Run::run([ 'pg_margin', '-d', $node->connstr('postgres'), @arguments, '--runs', 1, '-' ],
        '<', \$script, '>', \my $output, '2>', \my $messages);
    return $? ? die $messages : $output;
}

# A row that was ever locked has an xmax.
sub effects {
    return $node->safe_psql(
        'postgres', q{
        SET pg_margin.mode = off;
        SELECT count(*), sum(hashtext(note)), count(*) FILTER (WHERE xmax <> '0') FROM scans;
        SELECT count(*) FROM archive;
        SELECT sequencename, last_value FROM pg_sequences ORDER BY 1;
        SELECT pg_snapshot_xmax(pg_current_snapshot())});
}

my $newest = q{SELECT id FROM scans WHERE depot = 0 AND note <> '' ORDER BY id DESC LIMIT 5};
my $writes = <<"END";
UPDATE scans SET note = nextval('firings') WHERE id = ANY (ARRAY($newest));
DELETE FROM scans WHERE id = ANY (ARRAY($newest));
INSERT INTO archive (id) $newest;
MERGE INTO archive USING ($newest) AS s ON s.id = archive.id WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id);
WITH gone AS (DELETE FROM scans WHERE id = ANY (ARRAY($newest)) RETURNING id) SELECT count(*) FROM gone;
$newest FOR UPDATE SKIP LOCKED;
$newest FOR SHARE;
TABLE next_scan;
END
my $others = <<'END';
DELETE FROM scans WHERE id < 9 AND random() < 2;
UPDATE scans SET no_such_column = 1;
SELECT note, '"Node Type": "LockRows"' FROM scans WHERE id = 7;
END
my $before = effects();

my $bench = decode_json(client($writes . $others, qw(bench --passes 1 --json)));
is_deeply([ map { $_->{line} } @{ $bench->{writes} } ], [ 1 .. 8 ], 'bench takes every kind of write and lock');
for my $write (@{ $bench->{writes} }) {
    ok($write->{stock}{regret} > 2 && $write->{fastest}{difference} =~ /scans_depot_id/,
        "and finds the faster plan for $write->{name}");
}
is_deeply([ map {"$_->{line} $_->{status}"} @{ $bench->{omitted} } ], [ '9 skipped', '10 failed' ],
    'one that cannot be tried is left out');
is_deeply([ map { $_->{line} } @{ $bench->{statements} } ], [11], 'only a query is run');
is($bench->{learning}{executions}, 1, 'and only it is in the other figures');

my ($update) = split /\n/, $writes;
like(client($update, 'bench'), qr/never ran: the times are of the part that reads.*^  UPDATE scans.* 1 .*scans_depot_id/ms,
    'the text says what was timed, in a file of writes alone too');

is(decode_json(client('INSERT INTO archive (id) VALUES (1)', qw(bench --json)))->{writes}[0]{plans_found}, 1,
    'an INSERT of values has one plan');

my $calibration = decode_json(client($writes, qw(calibrate --cutoff 2 --json)));
is_deeply([ @$calibration{qw(statements writes)} ], [ 8, 8 ], 'calibrate takes them too');
like(client($update, 'calibrate'), qr/the times are of the part that reads/, 'and says so');

is(effects(), $before, 'no row, lock, trigger, sequence or transaction id shows any of this');

done_testing();
