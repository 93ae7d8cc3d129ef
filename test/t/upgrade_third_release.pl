# What release 1.2 stored and dumped opens whole, and CHANGELOG.md's steps scrub its constants.
use strict;
use warnings;

use Detour;
use Mirror;
use PostgreSQL::Test::Utils;
use Test::More;

my $release = $ENV{PG_MARGIN_THIRD_RELEASE}
  or plan skip_all => 'the third release is built from the git history, and only for the oldest PostgreSQL';

my $node = start_detour_node('release', 'restart_after_crash = on');

sub sql { return $node->safe_psql('postgres', shift) }

sub files { return join '', map { slurp_file($_) } glob $node->data_dir . '/{,pg_stat/}pg_margin.*' }

sub comes_through {
    my ($dump, $name) = @_;
    sql('DROP DATABASE IF EXISTS restored; CREATE DATABASE restored');
    restore($node, 'restored', $dump);
    $node->safe_psql('restored', 'ANALYZE; SELECT pg_margin_sync()');
    is(steered($node, "\\connect restored\n", qw(a b)) . ' ' . controls($node, 'restored'), 'a b exclude', $name);
    return sql('DROP DATABASE restored');
}

go_back_to($node, $release, '1.2');
like(status($node, 'version'), qr/^1\.2\./, 'the third release runs');
sql('CREATE ROLE clerk LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO clerk');
learn($node, statement('own'), 'SET ROLE clerk;');
operate($node, 'own', 'pg_margin_pin(queryid, any_constants => true)', 'SET ROLE clerk;');
pin($node, $_) for qw(a b);
learn($node, statement($_)) for qw(c excluded);
operate($node, 'excluded', 'pg_margin_exclude(queryid)');
sql('SELECT pg_margin_sync()');
my $dump   = dump_of($node);
my $stored = 'SELECT query, state FROM pg_margin_verdicts ORDER BY 1; SELECT at, event FROM pg_margin_events ORDER BY 1, 2';
my $before = sql($stored);

restart_with_library($node);
is(sql($stored), $before, "its verdicts and events open whole in today's library");
is(steered($node, '', qw(a b c excluded)), 'a b c', '... and hold');
ok(slurp_file('sql/pg_margin--1.1--1.2.sql') eq slurp_file("$release/pg_margin--1.1--1.2.sql"), 'its SQL script is unchanged');
comes_through($dump, 'its dump restores with the pins and the control');

sql('ALTER EXTENSION pg_margin UPDATE');
kill_9($node);
is(pinned($node), 'a b own', 'its pins keep their texts through the update and a crash');
comes_through(dump_of($node), '... and come through a new dump');

my ($clerks) = run_command([ 'pg_restore', '-f', '-', dump_of($node, '-U', 'clerk') ]);
my ($record) = $clerks =~ /^pin\tclerk\t.*\\x(\w+)$/m or die "no pin in: $clerks";
unlike($clerks . pack('H*', $record), qr/'of \w+'/, "a role's dump has its pin without them");
routes($node, 'SET ROLE clerk;' . statement('own'));

my ($steps) = slurp_file('CHANGELOG.md') =~ /^#+ Scrub.*?```sql\n(.*?)```/ms or die 'CHANGELOG.md has no steps to scrub';
sql($steps);
$node->restart;
unlike(files() . (run_command([ 'pg_restore', '-f', '-', dump_of($node) ]))[0], qr/'of \w+'/,
    'after the scrub, no file and no dump has a constant');
is(steered($node, '', qw(a b)) . ' ' . controls($node), 'a b exclude', '... and the pins and the control hold');

done_testing;
