# A disk that is full or cannot be written costs the saved store, and nothing else.
use strict;
use warnings;

use File::Basename qw(dirname);
use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_trap_node('disk', 'pg_margin.save_interval = 1h');
my $data = $node->data_dir;
my $pin = 'SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts';
my $state = 'SELECT state FROM pg_margin_verdicts';

# Each returns the function that repairs it.
my %faults = (
    unwritable => sub {
        my $directory = dirname(shift);
        chmod 0500, $directory or die "cannot protect $directory: $!";
        return sub { chmod 0700, $directory };
    },
    full => sub {
        my $temporary = shift . '.tmp';
        symlink '/dev/full', $temporary or die "cannot link $temporary: $!";
        return sub { unlink $temporary };
    });
my %errors = (unwritable => 'Permission denied', full => 'No space left on device');
delete $faults{full} unless -c '/dev/full';

for my $name (sort keys %faults) {
    win($node);
    unlink "$data/pg_stat/pg_margin.stat";
    my $repair = $faults{$name}->("$data/pg_stat/pg_margin.stat");
    my $offset = -s $node->logfile;
    ok($node->stop, "$name: the server stops");
    like(slurp_file($node->logfile, $offset), qr/LOG:  pg_margin could not write .*$errors{$name}/,
        "$name: the log says why the store was not saved");
    ok(!lstat "$data/pg_stat/pg_margin.stat.tmp", "$name: no temporary file is left");
    $node->start;
    is($node->safe_psql('postgres', $state), '', "$name: the server starts with an empty store");
    $repair->();

    win($node);
    $node->safe_psql('postgres', 'SELECT pg_margin_exclude(1)');
    my $saved = slurp_file("$data/pg_margin.pins");
    $repair = $faults{$name}->("$data/pg_margin.pins");
    my $err = error_of($node, $pin);
    $repair->();
    like($err, qr/WARNING: .*$errors{$name}.*WARNING:  the change is in effect but was not saved/s,
        "$name: a pin warns that it was not saved");
    is($node->safe_psql('postgres', $state), 'pinned', "$name: it is in effect");
    ok(slurp_file("$data/pg_margin.pins") eq $saved, "$name: the old file is whole");

    is(error_of($node, $pin), '', "$name: after the repair the call can be repeated");
    $node->stop('immediate');
    unlink "$data/pg_stat/pg_margin.stat";
    $node->start;
    is($node->safe_psql('postgres', $state), 'pinned', "$name: and the pin is on disk");
    $node->safe_psql('postgres',
        'SELECT pg_margin_release(queryid) FROM pg_margin_verdicts; SELECT pg_margin_reset()');
}

win($node);
$node->stop;
chmod 0000, "$data/pg_stat/pg_margin.stat" or die "the store was not saved: $!";
my $offset = -s $node->logfile;
$node->start;
like(slurp_file($node->logfile, $offset), qr/pg_margin is setting file .* aside.*Permission denied/s,
    'a file that cannot be read does not stop the server');
log_is_clean($node);

done_testing;
