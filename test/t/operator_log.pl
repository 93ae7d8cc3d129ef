# A refusal is logged as one line of facts, once per class and interval, in every log format.
use strict;
use warnings;

use Detour;
use JSON::PP qw(decode_json);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_detour_node(
    'log', 'pg_margin.mode = observe', 'pg_margin.min_cost = 0', 'logging_collector = on',
    "log_destination = 'stderr, csvlog, jsonlog'", "log_filename = 'server.log'", 'log_rotation_age = 0');
my $query = newest(1);
my %files = map { $_ => $node->data_dir . "/log/server.$_" } qw(log csv json);
my %read = map { $_ => 0 } keys %files;
my $marks = 0;

# Runs the SQL and returns our new lines by format. The collector writes in order, so a mark ends them.
sub logged {
    my $sql = shift;
    my $mark = 'mark ' . ++$marks;
    my %lines;
    errors_of($node, "$sql; DO \$\$ BEGIN RAISE LOG '$mark'; END \$\$");
    for my $format (keys %files) {
        $node->poll_query_until('postgres', "SELECT pg_read_file('log/server.$format') LIKE '%$mark%'")
          or die "$mark is not in the log";
        my $text = slurp_file($files{$format}, $read{$format});
        $read{$format} += length $text;
        $lines{$format} = [ grep { /pg_margin: / } split /\n/, $text ];
    }
    return \%lines;
}

sub count_logged { return scalar @{ logged(shift)->{log} } }

my $lines = logged("$query;" x 3 . newest(0));
is(scalar @{ $lines->{$_} }, 1, "a class is logged once in the $_ file, whatever its constants") for sort keys %files;

my ($message) = $lines->{log}[0] =~ /LOG:  (pg_margin: .*)/;
like($message, qr/^pg_margin:( \w+=("[^"]*"|\S+))+$/, 'the line is key=value facts');
my %facts = $message =~ /(\w+)=("[^"]*"|\S+)/g;
is( join('|', @facts{qw(queryid outcome margin bound cost rival_cost io_bytes rival_io_bytes difference)}),
    $node->safe_psql('postgres', <<'SQL'), '... which are those of the view');
SELECT queryid, outcome, margin::numeric(9, 4), bound::numeric(9, 4), cost::numeric(9, 2),
       rival_cost::numeric(9, 2), io_bytes, rival_io_bytes, to_json(difference)
FROM pg_margin_variants() WHERE query LIKE '%depot = 1%'
SQL

my $entry = decode_json($lines->{json}[0]);
is("$entry->{error_severity} $entry->{state_code} $entry->{message}", "LOG MV001 $message", 'jsonlog has the same entry');
my $csv_field = $message =~ s/"/""/gr;
like($lines->{csv}[0], qr/,LOG,MV001,"\Q$csv_field\E",/, 'so has csvlog');

is(count_logged($query), 0, 'another connection does not log the class again');
is(count_logged(newest('1 AND id > 0')), 1, 'another class has its own turn');
is(count_logged("SET pg_margin.log_interval = 1; SELECT pg_sleep(1.1); $query"), 1, 'the next interval has another');
is(count_logged('SET pg_margin.log_interval = 0;' . "$query;" x 3), 3, 'an interval of 0 logs every planning');

my ($command) = $entry->{hint} =~ /run: (SELECT .*\Q$facts{queryid}\E.*)/;
like($node->safe_psql('postgres', $command), qr/^\Q$facts{queryid}\E\|.*measured/, 'its hint is a command that settles it');

forget($node);
is(count_logged("SET pg_margin.on_violation = ignore; $query"), 0, 'ignore logs nothing');
is(count_logged("EXPLAIN $query"), 0, 'nor does plain EXPLAIN');
is(count_logged('SET pg_margin.error_bound = 0.05;' . (newest(0) . ';') x 3), 0, 'nor a tie under a learned bound');

$node->safe_psql('postgres', qq{ALTER INDEX parcels_pkey RENAME TO "two\nlines"" outcome=clear"});
forget($node);
like(logged($query)->{log}[0], qr/difference=".* index two\\nlines\\" outcome=clear.* reason=/,
    'a name cannot break the line or forge a fact');

done_testing();
