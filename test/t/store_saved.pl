# The store survives a clean restart, and no file that it finds stops the server.
use strict;
use warnings;

use Detour;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_detour_node('saved');
my $query = newest();
my $file = $node->data_dir . '/pg_stat/pg_margin.stat';

sub contents {
    return $node->safe_psql('postgres', 'SET pg_margin.show_constants = off; TABLE pg_margin_violations; TABLE pg_margin_verdicts')
      . status($node, 'ms_per_cost, classes, variants');
}

learn($node, $query);
routes($node, 'SET pg_margin.mode = observe; SET pg_margin.min_cost = 0; SELECT FROM parcels WHERE id < 9');
my $before = contents();
$node->stop;
my $saved = slurp_file($file);
$node->start;
is(contents(), $before, 'violations, verdicts and what was learned survive a restart');
is(routes($node, $query), 'F', 'the first execution has the winner');
is(status($node, 'checks'), 0, '... with no search');

sub flipped {
    my $at = shift;
    my $bytes = $saved;
    vec($bytes, $at, 8) ^= 0x55;
    return $bytes;
}
my @damage = (
    [ 'an empty file', '' ],
    [ 'a truncated file', substr $saved, 0, length($saved) / 2 ],
    [ 'a changed byte', flipped(length($saved) / 2) ],
    [ 'an unknown header', flipped(8) ],
    [ "another program's file", "not ours\n" x 100 ]);
for my $case (@damage) {
    my ($name, $bytes) = @$case;
    $node->stop;
    unlink $file;
    append_to_file($file, $bytes);
    my $offset = -s $node->logfile;
    $node->start;
    is(status($node, 'active, classes'), 't|0', "the server starts empty after $name");
    like(slurp_file($node->logfile, $offset), qr/LOG:  pg_margin is setting file .* aside/, '... logs it');
    ok(slurp_file("$file.bad") eq $bytes, '... and keeps the file');
}

learn($node, $query);
$node->append_conf('postgresql.conf', 'pg_margin.save = off');
$node->restart;
is(status($node, 'classes'), 0, 'with pg_margin.save off nothing is restored');
ok(!-e $file, '... and nothing is left on disk');

done_testing();
