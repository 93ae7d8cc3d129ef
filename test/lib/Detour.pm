# A statement that tells which plan really ran, and whose plans do what a test wants: see detour.sql.
package Detour;

use strict;
use warnings;

use Exporter 'import';
use File::Basename qw(dirname);
use MarginTest qw(start_node status);
use PostgreSQL::Test::Utils;

our @EXPORT = qw(start_detour_node load_detour newest action routes to_routes is_steered learn
  forget status verdict violation errors_of wait_for_sleep STALL);

use constant STALL => 'SELECT pg_sleep(3600)';

# Resolves, and tries every rival. Without bitmap scans there is one fast rival rather than two.
sub start_detour_node {
    my ($name, @settings) = @_;
    my $node = start_node(
        $name,
        'pg_margin.mode = resolve', 'pg_margin.error_bound = 1', 'pg_margin.io_error_bound = 1',
        'pg_margin.trial_budget = 1min', 'pg_margin.search_budget = 1min',
        'pg_margin.min_duration = 1ms', 'enable_bitmapscan = off', @settings);
    load_detour($node, 'postgres');
    return $node;
}

sub load_detour {
    my ($node, $database) = @_;
    return $node->safe_psql($database, slurp_file(dirname(__FILE__) . '/detour.sql'));
}

# Any SQL can stand for the depot, with more conditions after it.
sub newest {
    my $depot = shift // 0;
    return "SELECT id FROM parcels WHERE visit(id) AND depot = $depot ORDER BY id DESC LIMIT 1";
}

# Commands that give each place, such as rival_in_trial, its SQL.
sub action {
    my %sql = @_;
    return join '', map { "SET test.$_ = \$action\$$sql{$_}\$action\$;" } sort keys %sql;
}

# A letter for each real execution on depot 0: S for the slow plan and F for the fast one.
sub to_routes {
    my $notices = shift;
    return join '', map { $_ eq 'detour' ? 'S' : 'F' } $notices =~ /NOTICE:  at (detour|rival)/g;
}

sub routes {
    my ($node, $sql, @options) = @_;
    my (undef, undef, $notices) = $node->psql('postgres', $sql, on_error_die => 1, @options);
    return to_routes($notices);
}

# The errors and warnings of a script that goes on after each.
sub errors_of {
    my ($node, $sql) = @_;
    my (undef, undef, $messages) = $node->psql('postgres', $sql, on_error_stop => 0);
    return join "\n", $messages =~ /((?:WARNING|ERROR|FATAL):  .*)/g;
}

# By plain EXPLAIN, which runs no trial.
sub is_steered {
    my ($node, $query, $setup) = @_;
    my $plan = $node->safe_psql('postgres', ($setup // '') . "EXPLAIN (COSTS OFF) $query");
    return $plan =~ /parcels_depot/ ? 1 : 0;
}

# Runs the statement often enough for it to be raced and confirmed, and returns its routes.
sub learn {
    my ($node, $statement, $setup) = @_;
    return routes($node, ($setup // '') . "$statement;\n" x 7);
}

sub forget {
    my $node = shift;
    return $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
}

sub verdict {
    my ($node, $columns) = @_;
    return $node->safe_psql('postgres', "SELECT $columns FROM pg_margin_verdicts");
}

sub violation {
    my ($node, $columns) = @_;
    return $node->safe_psql('postgres', "SELECT $columns FROM pg_margin_violations");
}

sub wait_for_sleep {
    my $node = shift;
    return $node->poll_query_until('postgres',
        "SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
      || die 'no connection came to sleep';
}

1;
