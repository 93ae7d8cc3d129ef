# The client's help and version, and what it says when it cannot do its work.
use strict;
use warnings;

use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $directory = PostgreSQL::Test::Utils::tempdir;
my $file      = "$directory/one.sql";
append_to_file($file, 'SELECT 1');

sub fails_with {
    my ($arguments, $status, $message, $name) = @_;
    return command_checks_all([ 'pg_margin', @$arguments ], $status, [qr/\A\z/], [$message], $name);
}

command_like([qw(pg_margin --version)], qr/\Apg_margin \d+\.\d+\.\d+\n\z/, '--version');
for my $command ([], ['bench'], ['calibrate'], ['report']) {
    command_like([ 'pg_margin', @$command, '--help' ],
        qr/--dbname.*^Examples:\n  pg_margin @$command/ms, "@$command --help");
}

fails_with([],                   2, qr/A command \(bench, calibrate or report\)/, 'no command');
fails_with(['bench'],            2, qr/FILE is required.*--help/s,                'no file');
fails_with([qw(report --bogus)], 2, qr/--bogus/,                                  'an unknown option');
fails_with([ 'bench', '--passes', $_, $file ], 2, qr/--passes: .*$_/, "$_ passes") for 0, 'many';
fails_with([ 'calibrate', '--cutoff', $_, $file ], 2, qr/--cutoff: .*$_/, "cutoff $_") for 1, 'nan';

fails_with([ 'bench', "$directory/absent.sql" ], 1, qr/could not open .*absent.sql/, 'a missing file');
fails_with([ 'bench', $directory ],              1, qr/could not read/,              'a directory');
append_to_file("$directory/wide.sql", "\xFF\xFES\0E\0");
fails_with([ 'bench', "$directory/wide.sql" ], 1, qr/UTF-16.*\n.*hint: Save it as UTF-8/, 'UTF-16');
fails_with([ 'report', '-h', $directory ], 1, qr/error: connection to server .* failed/, 'no server');

my $node = start_node('main');
local $ENV{PGHOST} = $node->host;
local $ENV{PGPORT} = $node->port;
local $ENV{PGDATABASE} = 'postgres';

for my $command (['report'], [ 'bench', $file ], [ 'calibrate', $file ]) {
    fails_with(
        [ @$command, '-d', 'postgresql:///template1' ], 1,
        qr/"template1" does not have the pg_margin extension\n.*hint: .*CREATE EXTENSION/,
        "$command->[0] without the extension");
}
fails_with([ 'report', '--html', "$directory/absent/page.html" ],
    1, qr/could not open .*page.html/, 'a page that cannot be written');
append_to_file("$directory/empty.sql", "-- nothing\n");
fails_with([ 'bench', "$directory/empty.sql" ], 1, qr/has no query/, 'a file without a query');

$node->safe_psql('postgres', 'CREATE ROLE visitor LOGIN');
fails_with([ qw(bench -U visitor --reset), $file ],
    1, qr/permission denied for function pg_margin_reset\n.*hint: /, '--reset without the privilege');
$node->safe_psql('postgres', 'REVOKE SELECT ON pg_margin_status FROM PUBLIC');
fails_with([qw(-U visitor report)], 1, qr/permission denied for view pg_margin_status\n.*hint: /,
    'no permission');

for my $version (qw(1.0 1.1 1.2)) {
    $node->safe_psql('postgres', "DROP EXTENSION pg_margin; CREATE EXTENSION pg_margin VERSION '$version'");
    fails_with(['report'], 1, qr/version mismatch: .* is \Q$version\E\n.*ALTER EXTENSION pg_margin UPDATE/, "version $version");
}

done_testing();
