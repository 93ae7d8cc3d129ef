# For tests that a caller cannot tell a chosen plan from stock's, on the shipped defaults.
package Unnoticed;

use strict;
use warnings;

use Exporter 'import';
use ForcedRescue ();
use MarginTest;
use Test::More;
use Wire;

our @EXPORT = qw(start_resolving_node on_stock as_on_stock rescues steered_calls pages_of);

# The budgets are raised so that a busy machine does not use them up.
sub start_resolving_node {
    my ($name, @settings) = @_;
    return start_node(
        $name, 'pg_margin.mode = resolve', 'pg_margin.search_budget = 1min', 'pg_margin.trial_budget = 1min',
        'pg_margin.max_trial_share = 1', @settings);
}

sub on_stock {
    my ($wire, @scripts) = @_;
    return join "\n", map { ForcedRescue::on_stock($wire, $_) } @scripts;
}

# One test: each script gets stock's reply, message for message.
sub as_on_stock {
    my ($wire, $name, @scripts) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is(join("\n", map { $wire->simple($_) } @scripts), on_stock($wire, @scripts), $name);
}

sub rescues { return $_[0]->value('SELECT rescues FROM pg_margin_status') }

sub steered_calls { return $_[0]->value('SELECT coalesce(sum(calls), 0) FROM pg_margin_verdicts') }

# Those that the statement's own plan touches. A write is rolled back.
sub pages_of {
    my ($wire, $statement) = @_;
    my $plan = $wire->value("BEGIN; EXPLAIN (ANALYZE, BUFFERS) $statement; ROLLBACK");
    my ($hit, $read) = $plan =~ /Buffers: shared(?: hit=(\d+))?(?: read=(\d+))?/ or die "no buffers in: $plan";
    return ($hit // 0) + ($read // 0);
}

1;
