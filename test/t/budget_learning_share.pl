# Searches and trials in the caller's time are held to pg_margin.learning_share. Others keep their pace.
use strict;
use warnings;

use Test::More;
use Traffic;

my $node = start_traffic_node('share', 'pg_margin.error_bound = 1', 'pg_margin.io_error_bound = 1');
my $slow = newest_notes();

sub sql { return $node->safe_psql('postgres', shift) }

sub fresh_calls {
    my @arguments = @_;
    forget($node);
    return calls($node, @arguments);
}

# It takes as long as the planner expects, and has many rivals, none of them faster.
sub sound {
    my $from = shift;
    return "SELECT count(b.body) FROM notes AS a JOIN notes AS b ON b.id = a.id + 1 WHERE a.team = 11 AND a.id > $from";
}

# The most that the running total exceeds stock's by, as a share of it.
sub worst_excess {
    my ($stock, $calls) = @_;
    my ($worst) = sort { $b <=> $a } map { pages(@$calls[ 0 .. $_ ]) / pages(@$stock[ 0 .. $_ ]) - 1 } 0 .. $#$calls;
    return $worst;
}

my %traffic = ('the same constants' => [ (sound(0)) x 20 ], 'fresh constants' => [ map { sound($_) } 1 .. 40 ]);
for my $name (sort keys %traffic) {
    my @scripts = @{ $traffic{$name} };
    my @stock   = on_stock($node, '', @scripts);
    fresh_calls('', @scripts);
    cmp_ok sql('SELECT max(class_time_spent_ms) FROM pg_margin_variants()'), '<=', 0.02 * pages(@stock) * PAGE_MS,
      "$name: by default the callers pay next to nothing";
    for my $share (0.25, 0.1) {
        my @calls = fresh_calls("SET pg_margin.trial_runner = session; SET pg_margin.learning_share = $share", @scripts);
        cmp_ok worst_excess(\@stock, \@calls), '<=', $share, "$name: trials never exceed a share of $share";
        cmp_ok sql('SELECT coalesce(sum(time_spent_ms), 0) FROM pg_margin_variants()'), '<=', $share * pages(@stock) * PAGE_MS,
          '... nor with the searches';
        cmp_ok status($node, 'trials'), '>', 0, '... and some ran' if $share == 0.25;
    }
    fresh_calls('SET pg_margin.learning_share = 0', @scripts);
    is status($node, q{checks, rivals, trials, skipped ? 'learning_share'}), '0|0|0|t', "$name: a share of 0 checks nothing, and says so";
    cmp_ok worst_excess(\@stock, [ fresh_calls('SET pg_margin.learning_share = -1', @scripts[ 0 .. 2 ]) ]), '>', 1,
      "$name: -1 runs a whole race at once";
}

my ($stock) = on_stock($node, '', $slow);
my @calls = fresh_calls('SET pg_margin.rescue = off', ($slow) x 6);
is $calls[0]{pages}, $calls[0]{own}, 'without rescue, a first execution has earned no trial';
cmp_ok $calls[-1]{pages}, '<', $stock->{pages} / 20, '... but later ones pay for finding the winner';
cmp_ok pages(@calls), '<', 6 * $stock->{pages}, '... and come out ahead';

@calls = fresh_calls('SET pg_margin.learning_share = 0', ($slow) x 3);
is rescued(@calls) . status($node, 'trials'), '0000', 'a share of 0 pays for no search in a rescue either';

# ---- Outside the caller's time ----

fresh_calls('SET pg_margin.learning_share = 0; SET pg_margin.trial_runner = background', $slow);
worker_catches_up($node) or die 'the worker is stuck';
@calls = calls($node, 'SET pg_margin.learning_share = 0; SET pg_margin.trial_runner = background', $slow);
cmp_ok $calls[0]{pages}, '<', $stock->{pages} / 20, 'the worker needs one call, whatever the share';

fresh_calls('SET pg_margin.learning_share = 0; SET pg_margin.mode = observe', ($slow) x 2);
is sql('SET pg_margin.learning_share = 0; SELECT outcome FROM pg_margin_review()'), 'measured', 'a review runs a whole race';

# ---- on_violation ----

sql(<<'END');
CREATE TABLE twins AS SELECT g AS id, g % 100 AS a, g % 100 AS b FROM generate_series(1, 10000) AS g;
CREATE INDEX ON twins (a);
CREATE INDEX ON twins (b);
ANALYZE twins;
END

sub messages {
    my $setup = shift;
    forget($node);
    my (undef, undef, $messages) = $node->psql('postgres',
        "\\set VERBOSITY sqlstate\nSET pg_margin.min_cost = 0; RESET pg_margin.error_bound; $setup;\n"
          . "SELECT id FROM twins WHERE a = 7 AND b = 7;\n" x 4, on_error_stop => 0);
    return $messages;
}

for my $action (qw(warning error)) {
    for my $mode (qw(observe resolve)) {
        my $setup  = "SET pg_margin.on_violation = $action; SET pg_margin.mode = $mode";
        my $before = messages("$setup; SET pg_margin.rescue = off; SET pg_margin.learning_share = -1");
        like $before, qr/\U$action\E: +MV00/, "on_violation = $action reports a tie in $mode";
        is messages($setup), $before, '... at the same calls under the defaults';
    }
}

done_testing;
