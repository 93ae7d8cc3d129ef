# Each way of loading the library works, and says what it is.
use strict;
use warnings;

use Detour;
use Test::More;

my $node = start_detour_node('loading', "shared_preload_libraries = ''");
my $query = newest();

my (undef, $output, $messages) = $node->psql('postgres',
    'DROP EXTENSION pg_margin; CREATE EXTENSION pg_margin; SELECT active, loaded_by, store FROM pg_margin_status');
like($messages, qr/WARNING:  pg_margin is active in this connection only/, 'CREATE EXTENSION warns');
is($output, 't|this connection|this connection', '... and the status says how we were loaded');
my ($command) = $messages =~ /HINT:.*(ALTER SYSTEM .*)/;

is(routes($node, "$query;" x 4), 'SSSS', 'the next connection is not checked');
like(learn($node, $query, "LOAD 'pg_margin';"), qr/F$/, 'one that loads the library is');
is(status($node, 'classes'), 0, '... in a store of its own');

my $by_session = "options='-c session_preload_libraries=pg_margin' " . $node->connstr('postgres');
(undef, $output, $messages) = $node->psql(
    'postgres',
    'DROP EXTENSION pg_margin; CREATE EXTENSION pg_margin; SELECT loaded_by, store FROM pg_margin_status',
    connstr => $by_session);
is($messages, '', 'session_preload_libraries needs no warning');
is($output, 'session_preload_libraries|this connection', '... and has a store for each connection');
like(routes($node, "$query;" x 4, connstr => $by_session),
    qr/^SFFF$/, '... in which verdicts work');
my $quick = newest(1) . ';';
is( $node->safe_psql(
        'postgres',
        ($quick x 400 . 'ANALYZE parcels;') x 2 . $quick x 20 . "$query; SELECT 'unguarded ' || (not_rescued ? 'always_quick') FROM pg_margin_status",
        connstr => $by_session) =~ s/.*\n//sr,
    'unguarded false',
    '... and each ANALYZE brings the guard back');

$node->safe_psql('postgres', $command);
$node->restart;
is(status($node, 'loaded_by, store'), 'shared_preload_libraries|shared memory', "the warning's command preloads us");
is(errors_of($node, 'DROP EXTENSION pg_margin; CREATE EXTENSION pg_margin'), '', '... and ends the warning');

$node->safe_psql('postgres', 'CREATE DATABASE plain');
load_detour($node, 'plain');
is(routes($node, "\\connect plain\nSET pg_margin.on_violation = error;" . "$query;" x 4),
    'SSSS', 'a database without the extension is left alone');
is(status($node, 'classes'), 0, '... and nothing of it is recorded');

# ALTER SYSTEM replaces the whole list.
$node->safe_psql('postgres', "ALTER SYSTEM SET shared_preload_libraries = 'plpgsql'");
$node->restart;
(undef, undef, $messages) = $node->psql('plain', 'CREATE EXTENSION pg_margin');
like($messages, qr/shared_preload_libraries = 'plpgsql', 'pg_margin';/, 'the command keeps the other libraries');

done_testing();
