# The saved store stays on disk until the server is up and the store can change.
use strict;
use warnings;

use Detour;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_detour_node('start', 'restart_after_crash = on');
my $data = $node->data_dir;
my $file = "$data/pg_stat/pg_margin.stat";

sub stop_with_verdict {
    learn($node, newest());
    $node->stop;
    return slurp_file($file);
}

sub is_on_disk { return -e $file && slurp_file($file) eq shift }

# Each is met after the store has been loaded.
my %faults = (
    'a bad pg_hba.conf' => [ 'pg_hba.conf', "nonsense\n" ],
    'a failed recovery' => [ 'recovery.signal', '' ]);
for my $name (sort keys %faults) {
    my ($path, $line) = ("$data/$faults{$name}[0]", $faults{$name}[1]);
    my $saved = stop_with_verdict();
    rename $path, "$path.good";
    append_to_file($path, $line);
    ok(!$node->start(fail_ok => 1), "$name stops the start");
    ok(is_on_disk($saved), '... and leaves the saved store as it was');
    rename "$path.good", $path or unlink $path;
    $node->start;
    ok(is_steered($node, newest()), '... for the next start');
}

# A standby that takes no connections exits cleanly without ever being up.
my $saved = stop_with_verdict();
$node->append_conf('postgresql.conf', "hot_standby = off\npg_margin.save = off");
$node->set_standby_mode;
$node->start;
$node->append_conf('postgresql.conf', 'pg_margin.save = on');
$node->reload;
$node->wait_for_log(qr/"pg_margin.save" changed to "on"/);
$node->stop;
ok(is_on_disk($saved), 'a server that never served does not overwrite it');
unlink "$data/standby.signal";
$node->append_conf('postgresql.conf', 'hot_standby = on');    # or start returns during recovery
$node->start;
ok(is_steered($node, newest()), '... and the next one has the verdict');

forget($node);
my $session = $node->background_psql('postgres');
my $offset = -s $node->logfile;
kill 'KILL', $session->query_safe('SELECT pg_backend_pid()');
$node->wait_for_log(qr/ready to accept connections/, $offset);
$session->{run}->kill_kill;
is(status($node, 'classes'), 0, 'a crash does not bring back what was reset');

stop_with_verdict();
my $reset = "SELECT pg_margin_reset()\n";
IPC::Run::run([ 'postgres', '--single', '-D', $data, 'postgres' ], '<', \$reset) or die 'single-user mode failed';
$node->start;
is(status($node, 'classes'), 0, 'a reset in single-user mode lasts');

done_testing();
