# What the tests of pg_margin report share: a server on which statements are in many states.
package Reports;

use strict;
use warnings;

use Exporter 'import';
use IPC::Run ();
use JSON::PP qw(decode_json);
use MarginTest;
use PostgreSQL::Test::Utils;

our @EXPORT = qw(start_scene add_traffic run_as report report_json statement_like CLERK MARKUP);

use constant CLERK  => q{O'Neil "the clerk"};
use constant MARKUP => "</script><!--<b>\e[2J\@report.json\@";

my $node;

# Role shop is configured for resolve, and the clerk for observe.
sub start_scene {
    $node = start_node('main', WHOLE_RACES, 'pg_margin.min_cost = 0', 'pg_margin.min_duration = 7ms', 'pg_margin.error_bound = 1',
        'pg_margin.io_error_bound = 1', "timezone = 'Asia/Kolkata'");
    load_trap($node);
    $node->safe_psql(
        'postgres', q{
        CREATE ROLE shop LOGIN;
        CREATE ROLE "O'Neil ""the clerk""" LOGIN;
        ALTER ROLE shop SET pg_margin.mode = resolve;
        CREATE TABLE vans AS SELECT generate_series(1, 5000) AS van;
        CREATE UNIQUE INDEX seen_only_in_plans ON vans (van);
        ANALYZE vans;
        GRANT SELECT ON scans, vans TO PUBLIC;
        SELECT pg_margin_reset()});
    return $node;
}

sub run_as {
    my ($role, $script) = @_;
    return $node->safe_psql('postgres', $script, extra_params => [ '-U', $role ]);
}

sub add_traffic {
    # One class with a verdict for LIMIT 5, and more at stake on an undecided LIMIT 6.
    my $mixed = trap_query() =~ s/note/note AS mixed/r;
    run_as('shop', "$mixed;" x 6 . 'SET pg_margin.mode = observe;' . ($mixed =~ s/5$/6;/r) x 12);
    my $fixed = trap_query() =~ s/note/note || '@{[MARKUP]}' AS fixed/r;
    run_as('shop', "$fixed;" x 30);
    my $columns = 'concat(note, $2, $3, $4) AS prepared, (SELECT van FROM vans WHERE van = 7)';
    my $prepared = trap_query('$1') =~ s/note/$columns/r;
    run_as(CLERK, "PREPARE q (int, text, text, bpchar) AS $prepared;" . q{EXECUTE q (0, 'NULL', NULL, 'it''s');} x 3);
    return;
}

sub report {
    IPC::Run::run([ 'pg_margin', 'report', '-h', $node->host, '-p', $node->port, '-d', 'postgres', @_ ],
        '>', \my $output, '2>', \my $messages);
    die "pg_margin report @_: $messages" if $?;
    return $output;
}

sub report_json { return decode_json(report('--json', @_)) }

sub statement_like {
    my ($pattern, @arguments) = @_;
    my @found = grep { ($_->{variants}[0]{query} // '') =~ $pattern } @{ report_json(@arguments)->{statements} };
    return @found == 1 ? $found[0] : die scalar(@found) . " statements match $pattern";
}

1;
