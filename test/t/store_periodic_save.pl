# kill -9 loses what was learned since the last save, and undoes nothing that an operator did.
use strict;
use warnings;

use Detour;
use Mirror;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(usleep);

my $node = start_detour_node('saves', 'restart_after_crash = on');
my $data = $node->data_dir;
my ($file, $history) = map { "$data/pg_stat/pg_margin.$_" } qw(stat events);

sub sql { return $node->safe_psql('postgres', shift) }

sub configure {
    $node->append_conf('postgresql.conf', shift);
    return $node->reload;
}

sub eventually {
    my $condition = shift;
    for (1 .. 50 * $PostgreSQL::Test::Utils::timeout_default) {
        return 1 if $condition->();
        usleep(20_000);
    }
    return 0;
}

sub states { return sql(q{SELECT string_agg(substring(query FROM 'of (\w+)') || ' ' || state, ', ' ORDER BY query) FROM pg_margin_verdicts}) }

is(sql('SHOW pg_margin.save_interval'), '30s', 'by default a crash loses under a minute');

configure('pg_margin.save_interval = 100ms');
learn($node, statement('a'));
ok(eventually(sub { -e $file && slurp_file($file) =~ /of a/ }), 'the store is saved unasked');
configure("pg_margin.enabled = off");
$node->poll_query_until('postgres', 'SELECT NOT enabled FROM pg_margin_status') or die 'still on';
configure("pg_margin.enabled = on");
ok(eventually(sub { -e $history && slurp_file($history) =~ /was set on/ }), '... and so is the history');
kill_9($node);
is(steered($node, '', 'a'), 'a', 'so a verdict survives kill -9');
kill_9($node);
is(steered($node, '', 'a'), 'a', '... and a second one');
is(sql(q{SELECT string_agg(event, ' ') FROM pg_margin_events}), 'adopted disabled enabled', '... as do the events, once each');

my $keeper = q{FROM pg_stat_activity WHERE backend_type = 'pg_margin keeper'};
$node->poll_query_until('postgres', "SELECT count(*) = 1 $keeper") or die 'there is no keeper';
is(sql("SELECT datid IS NULL $keeper"), 't', 'the keeper is in no database');

configure('pg_margin.save_interval = 1h');
$node->restart;
pin($node, 'b');
learn($node, statement($_)) for qw(c d e);
sql('SELECT pg_margin_sync()');
my $inode = (stat $file)[1];
sql('SELECT pg_margin_sync()');
is((stat $file)[1], $inode, 'a store that has not changed is not written again');

operate($node, 'd', 'pg_margin_reject(queryid)');
operate($node, 'b', 'pg_margin_release(queryid)');
operate($node, 'c', 'pg_margin_pin(queryid, any_constants => true)');
learn($node, statement('f'));
append_to_file("$file.tmp", 'the start of a save');
kill_9($node);
is(states() =~ s/a \w+, //r, 'c pinned, d rejected, e confirmed', 'the older store undoes no release, pin or rejection');
is(routes($node, 'SET pg_margin.trial_budget = 0;' . statement('c', -1)), 'F', '... nor any_constants');

sql(q{SELECT pg_margin_reset(queryid => queryid) FROM pg_margin_verdicts WHERE query ~ 'of e'});
kill_9($node);
is(steered($node, '', qw(a c e)), 'a c', 'what was reset stays away, and the rest stays');

$node->stop;
unlink $file, "$data/pg_margin.pins";
$node->start;
sql('SELECT pg_margin_sync()');
is(pinned($node) . ', ' . controls($node), 'c, reject', 'the mirror makes up for a lost pin file');

configure('pg_margin.save = off');
ok(eventually(sub { !-e $file && !-e $history }), 'pg_margin.save = off removes the files');

# The pin file alone knows of the release.
configure("max_worker_processes = 2\npg_margin.save = on");
$node->restart;
like(errors_of($node, 'SELECT pg_margin_release(queryid) FROM pg_margin_verdicts'),
    qr/^WARNING:  the change is in effect but has not been mirrored yet/, 'a call warns if no worker can mirror it');
like(errors_of($node, 'SELECT pg_margin_sync()'), qr/^ERROR:  could not bring/, '... and pg_margin_sync fails');
configure('max_worker_processes = 3');
$node->restart;
ok($node->poll_query_until('postgres', q{SELECT count(*) = 0 FROM pg_margin_mirror WHERE kind = 'pin'}),
    'the mirror catches up later');
is(pinned($node), '', '... and does not bring the pin back');

done_testing;
