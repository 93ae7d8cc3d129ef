# pgaudit, pg_qualstats and pg_stat_kcache record what they would on stock, and nothing of a trial.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_trap_node('counting', WHOLE_RACES, 'pg_margin.save = off');

# A statement that only trials reach shows in a neighbour that does not count calls.
$node->safe_psql(
    'postgres', q{
    CREATE ROLE auditor;
    GRANT SELECT ON scans TO auditor;
    CREATE TABLE depots AS SELECT 0 AS depot;
    CREATE FUNCTION is_known(d int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
    BEGIN
        IF in_trial() THEN PERFORM max(depot) FROM depots WHERE depot < 9; END IF;
        PERFORM FROM depots WHERE depot = d;
        RETURN FOUND;
    END $$});

# Every plan calls the function once, and the winner returns the rows that the default does.
my $query = trap_query_with('(SELECT is_known(0))');

# Each one's record of a script is compared with its record of the same script on stock.
my %NEIGHBOURS = (
    pgaudit => {
        settings => [ 'pgaudit.log = read', 'pgaudit.role = auditor', 'pgaudit.log_catalog = off' ],
        record   => sub { join "\n", grep { !/pg_margin/ } slurp_file($node->logfile, shift) =~ /AUDIT: (.*)/g }
    },
    pg_qualstats => {
        settings => ['pg_qualstats.sample_rate = 1'],
        reset    => 'SELECT pg_qualstats_reset()',
        record   => sub {
            $node->safe_psql(
                'postgres', q{
                SELECT lrelid::regclass, lattnum, opno::regoperator, sum(occurences) FROM pg_qualstats()
                WHERE lrelid IN ('scans'::regclass, 'depots'::regclass) GROUP BY 1, 2, 3 ORDER BY 1, 2, 3});
        }
    },
    pg_stat_kcache => {
        needs    => ['pg_stat_statements'],
        settings => [ 'pg_stat_kcache.track = all', 'pg_stat_kcache.track_planning = on' ],
        reset    => 'SELECT pg_stat_kcache_reset()',
        record   => sub { $node->safe_psql('postgres', 'SELECT queryid, top FROM pg_stat_kcache() ORDER BY 1, 2') }
    });

sub record_of {
    my ($neighbour, $setup) = @_;
    $node->safe_psql('postgres', 'SELECT pg_margin_reset();' . ($neighbour->{reset} // ''));
    my $offset = -s $node->logfile;
    $node->safe_psql('postgres', $setup . 'SELECT is_known(0);' . "$query;" x 4);
    worker_catches_up($node) or die 'the worker is stuck';
    return $neighbour->{record}->($offset);
}

sub sees_no_trial {
    my ($neighbour, $name) = @_;
    my $stock = record_of($neighbour, 'SET pg_margin.mode = off;');
    isnt($stock, '', "$name records the statement");
    is(record_of($neighbour, CHECK_ALL), $stock, "$name records nothing of a check");
    for ([ session => RACE_ALL ], [ worker => RACE_ALL . BACKGROUND ]) {
        my ($runner, $setup) = @$_;
        is(record_of($neighbour, $setup), $stock, "$name records no trial in the $runner");
        is(status($node, 'trials > 0'), 't', '... although there were some');
    }
    return;
}

for my $name (sort keys %NEIGHBOURS) {
  SKIP: {
        skip "$name is not installed", 1
          unless $node->safe_psql('postgres', "SELECT count(*) FROM pg_available_extensions WHERE name = '$name'");
        my $neighbour = $NEIGHBOURS{$name};
        my $libraries = join ', ', @{ $neighbour->{needs} // [] }, $name;
        $node->append_conf('postgresql.conf', join "\n", @{ $neighbour->{settings} });
        for ([ before => "$libraries, pg_margin" ], [ after => "pg_margin, $libraries" ]) {
            my ($order, $preloaded) = @$_;
            $node->append_conf('postgresql.conf', "shared_preload_libraries = '$preloaded'");
            $node->restart;
            $node->safe_psql('postgres', "CREATE EXTENSION $name CASCADE");
            sees_no_trial($neighbour, "$name, loaded $order us,");
            $node->safe_psql('postgres', "DROP EXTENSION $name");
        }
    }
}
log_is_clean($node);

done_testing;
