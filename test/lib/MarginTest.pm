# What the TAP tests share: a server with the extension, and a statement that gets a bad plan.
package MarginTest;

use strict;
use warnings;

use Exporter 'import';
use File::Basename qw(dirname);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;

our @EXPORT = qw(start_node load_trap trap_query plan_of settle status worker_catches_up RESOLVE BACKGROUND
    RACE_NOW WHOLE_RACES);

use constant RESOLVE => 'SET pg_margin.mode = resolve;';
use constant BACKGROUND => RESOLVE . 'SET pg_margin.trial_runner = background;';

# For a step that cannot wait until its statement has earned a search.
use constant RACE_NOW => 'SET pg_margin.learning_share = -1;';

# For a test of the race that these settings run whole, and before the statement's own run.
use constant WHOLE_RACES => ('pg_margin.rescue = off', 'pg_margin.learning_share = -1');

# Each setting is a line of postgresql.conf. The others are as PostgreSQL and we ship them, but for
# the clock: plans are timed by the pages that they touch, so that a race ends the same way on any
# machine.
sub start_node {
    my ($name, @settings) = @_;
    my $node = PostgreSQL::Test::Cluster->new($name);
    $node->init(allows_streaming => 1, extra => [ '-E', 'UTF8', '--no-locale' ]);
    $node->append_conf(
        'postgresql.conf', join "\n",
        "shared_preload_libraries = 'pg_margin'",
        'shared_buffers = 128MB', 'max_connections = 100', 'log_statement = none',
        'pg_margin.debug_page_time = 0.01', @settings);
    $node->start;
    $node->safe_psql('postgres', 'CREATE EXTENSION pg_margin');
    return $node;
}

sub load_trap {
    my ($node, $database) = @_;
    return $node->safe_psql($database // 'postgres', slurp_file(dirname(__FILE__) . '/trap.sql'));
}

# For depot 0, stock reads scans_pkey and the winner scans_depot_id. Any SQL can stand for the depot.
sub trap_query {
    my $depot = shift // 0;
    return "SELECT id, note FROM scans WHERE depot = $depot ORDER BY id DESC LIMIT 5";
}

# The plan that the query gets in a new connection, after the commands in $setup.
sub plan_of {
    my ($node, $query, $setup) = @_;
    return $node->safe_psql('postgres', ($setup // RESOLVE) . "EXPLAIN (COSTS OFF) $query");
}

# Runs the query often enough for it to be checked, raced and confirmed.
sub settle {
    my ($node, $query, $setup) = @_;
    return $node->safe_psql('postgres', ($setup // RESOLVE) . "$query;\n" x 8);
}

sub status {
    my ($node, $columns) = @_;
    return $node->safe_psql('postgres', "SELECT $columns FROM pg_margin_status");
}

sub worker_catches_up {
    my $node = shift;
    return $node->poll_query_until('postgres', 'SELECT queued = 0 FROM pg_margin_status');
}

1;
