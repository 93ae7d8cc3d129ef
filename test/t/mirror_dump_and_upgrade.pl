# pg_dump, pg_restore and pg_upgrade work under the strictest settings, and carry the pins.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use Mirror qw(upgrade);
use PostgreSQL::Test::Utils;
use Test::More;

my @strict = (
    'pg_margin.mode = resolve', 'pg_margin.on_violation = error', 'pg_margin.min_cost = 0',
    'pg_margin.error_bound = 1', 'pg_margin.io_error_bound = 1', 'pg_margin.trial_budget = 0');
my $lenient = q{SET pg_margin.on_violation = ignore; SET pg_margin.trial_budget = '1s';} . RESOLVE;
my $old = start_node('old');
my $directory = PostgreSQL::Test::Utils::tempdir;

load_trap($old);
$old->safe_psql(
    'postgres', q{
    CREATE MATERIALIZED VIEW newest AS } . trap_query() . q{;
    CREATE TABLE parcels (scan int REFERENCES scans);
    INSERT INTO parcels SELECT generate_series(1, 1000);
    CREATE VIEW open_ties AS SELECT queryid FROM pg_margin_violations;
    CREATE ROLE operator;
    GRANT EXECUTE ON FUNCTION pg_margin_reset TO operator});
win($old);
$old->safe_psql('postgres', 'SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts');
$old->append_conf('postgresql.conf', join "\n", @strict);
$old->restart;
like(error_of($old, 'SELECT note FROM scans WHERE depot = 1 ORDER BY id LIMIT 1'),
    qr/undecided/, 'the settings refuse an ordinary tie');

sub is_complete {
    my ($node, $database, $name) = @_;
    is( $node->safe_psql(
            $database, qq{$lenient
            SELECT active, (SELECT count(*) FROM newest), (SELECT count(*) FROM parcels),
                   has_function_privilege('operator', 'pg_margin_reset(oid, oid, bigint)', 'EXECUTE'),
                   has_function_privilege('public', 'pg_margin_reset(oid, oid, bigint)', 'EXECUTE')
            FROM pg_margin_status}),
        't|5|1000|t|f', "$name has the extension, the data and the grants");
    $node->safe_psql($database, 'ANALYZE');
    like($node->safe_psql($database, "$lenient SELECT pg_margin_sync(); EXPLAIN " . trap_query()),
        qr/^0$ .*scans_depot_id/msx, "$name has the pin");
    return;
}

command_ok([ 'pg_dump', '-Fc', '-f', "$directory/dump", $old->connstr('postgres') ], 'pg_dump');
command_ok([ 'pg_dump', '--inserts', '-t', 'parcels', '-f', "$directory/inserts", $old->connstr('postgres') ],
    'pg_dump through a cursor');
$old->safe_psql('postgres', 'CREATE DATABASE restored');
command_ok([ 'pg_restore', '--exit-on-error', '-d', $old->connstr('restored'), "$directory/dump" ], 'pg_restore');
is_complete($old, 'restored', 'the restored database');
$old->safe_psql('postgres', 'DROP DATABASE restored');
$old->stop;

my $new = PostgreSQL::Test::Cluster->new('new');
$new->init(extra => [ '-E', 'UTF8', '--no-locale' ]);
$new->append_conf('postgresql.conf', join "\n", "shared_preload_libraries = 'pg_margin'", @strict);
upgrade($old, $new);
$new->start;
is_complete($new, 'postgres', 'the upgraded cluster');
log_is_clean($_) for $old, $new;

done_testing;
