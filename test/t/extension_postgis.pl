# A trial cannot be stopped inside a long PostGIS call, so a rival that makes one is not tried again.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use Test::More;

# On the real clock, because the call touches no page.
my $node = start_node('postgis', 'pg_margin.debug_page_time = 0', 'track_functions = all', 'enable_bitmapscan = off');
plan skip_all => 'PostGIS is not installed'
  unless $node->safe_psql('postgres', q{SELECT count(*) FROM pg_available_extensions WHERE name = 'postgis'});

# The planner walks the key backward and stops long before road 1, where its one rival starts. That
# road's distance compares every segment of one kerb with every segment of the other.
$node->safe_psql(
    'postgres', q{
    CREATE EXTENSION postgis;
    CREATE TABLE roads (id int PRIMARY KEY, region int, kerb geometry, other_kerb geometry);
    INSERT INTO roads
    SELECT 1, 0, ST_MakeLine(ST_Point(g, g)), ST_MakeLine(ST_Point(g, g + 1)) FROM generate_series(1, 6000) AS g;
    INSERT INTO roads SELECT g, (g > 30000)::int, ST_Point(0, 0), ST_Point(0, 1) FROM generate_series(2, 100000) AS g;
    VACUUM ANALYZE roads;
    CREATE FUNCTION long_distance(geometry, geometry) RETURNS float8 IMMUTABLE STRICT COST 10000
        LANGUAGE c AS '$libdir/postgis-3', 'ST_Distance'});

# The second name lets the long calls be counted apart, even in a trial that is rolled back.
my $query = q{
    SELECT id FROM roads
    WHERE region = 0 AND CASE id WHEN 1 THEN long_distance(kerb, other_kerb) ELSE ST_Distance(kerb, other_kerb) END < 2
    ORDER BY id DESC LIMIT 1;};

# Each call has its own connection. Returns the id or the error of each.
sub calls {
    my ($setup) = @_;
    $node->safe_psql('postgres', 'SELECT pg_margin_reset(), pg_stat_reset()');
    my @answers;
    for (1 .. 6) {
        my ($output, $messages) = output_of($node,
            "SELECT ST_Point(0, 0) \\g /dev/null\n" . RACE_ALL . "$setup $query SELECT pg_stat_force_next_flush();");
        push @answers, $messages =~ /(ERROR: .*)/ ? $1 : $output =~ s/\s+$//r;
        worker_catches_up($node) or die 'the worker is stuck';
    }
    return @answers;
}

sub long_calls {
    return $node->safe_psql('postgres', q{SELECT coalesce(pg_stat_get_function_calls('long_distance'::regproc), 0)});
}

is(join(' ', calls('')), join(' ', (30000) x 6), 'every call answers');
is(long_calls(), 1, '... and the long call is made once');

my @failures = grep { $_ ne '30000' } calls(q{SET statement_timeout = '500ms';});
cmp_ok(scalar @failures, '<=', 1, 'under a timeout, only the call that met it may fail') or diag join "\n", @failures;
cmp_ok(long_calls(), '<=', 1, '... and it is not repeated, although that call was canceled');
log_is_clean($node);

done_testing;
