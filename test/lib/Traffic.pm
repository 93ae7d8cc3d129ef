# Calls under the shipped defaults, measured in pages: see tenants.sql.
package Traffic;

use strict;
use warnings;

use Exporter 'import';
use File::Basename qw(dirname);
use List::Util qw(max min sum);
use MarginTest qw(start_node status worker_catches_up);
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(start_traffic_node newest_notes new_notes calls on_stock pages rescued answers forget status
  worker_catches_up PAGE_MS);

use constant PAGE_MS => 0.01;

# The budgets are raised so that a busy machine does not use them up.
sub start_traffic_node {
    my ($name, @settings) = @_;
    my $node = start_node(
        $name,
        'pg_margin.mode = resolve',
        'pg_margin.search_budget = 1min', 'pg_margin.trial_budget = 1min', 'pg_margin.review_budget = 1min',
        'pg_margin.max_trial_share = 1', "shared_preload_libraries = 'pg_stat_statements, pg_margin'", @settings);
    $node->safe_psql('postgres', 'CREATE EXTENSION pg_stat_statements');
    $node->safe_psql('postgres', slurp_file(dirname(__FILE__) . '/tenants.sql'));
    return $node;
}

# Any SQL can stand for the team, with more conditions after it.
sub newest_notes {
    my $team = shift // 1;
    return "SELECT id FROM notes WHERE team = $team ORDER BY id DESC LIMIT 5";
}

# Team 1 comes back.
sub new_notes {
    my $count = shift;
    return 'SET pg_margin.mode = off;'
      . "INSERT INTO notes SELECT 30000 + g, 1, g FROM generate_series(1, $count) AS g; RESET pg_margin.mode";
}

# A trial's pages are hidden from pg_stat_statements. The tests' clock says how many it was allowed,
# and the transaction's own count tells the session's trials from the worker's.
my $METER = <<"END";
SELECT 'meter', (SELECT sum(shared_blks_hit + shared_blks_read) FROM pg_stat_statements(false)),
       round(trial_ms / @{[PAGE_MS]}), rescues,
       (SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class WHERE oid >= 16384)
FROM pg_margin_status
END

# Runs the scripts in one transaction, which is rolled back. For each it returns the answer, the
# number of rescues, its own pages, and the pages with those of trials in the session that
# gave no answer.
sub calls {
    my ($node, $setup, @scripts) = @_;
    my $output = $node->safe_psql('postgres', join ";\n", 'BEGIN', $setup, $METER, map { ($_, $METER) } '', @scripts);
    my (@calls, @last);
    while ($output =~ /(.*?)^meter\|(\d*)\|(\d+)\|(\d+)\|(\d+)$/msg) {
        my ($answer, @now) = ($1, $2 || 0, $3, $4, $5);
        my ($own, $tried, $rescues, $here) = map { $now[$_] - ($last[$_] // 0) } 0 .. $#now;
        $tried = min($tried, max(0, $here - $own));
        push @calls, { answer => join(' ', split ' ', $answer), rescues => $rescues, own => $own, pages => $own + $tried };
        @last = @now;
    }
    splice @calls, 0, 2;    # the meter warms up
    die "not every call was measured: $output" if @calls != @scripts;
    note join ' ', map { $_->{pages} . 'R' x $_->{rescues} } @calls;
    return @calls;
}

sub on_stock {
    my ($node, $setup, @scripts) = @_;
    return calls($node, "$setup; SET pg_margin.mode = off", @scripts);
}

sub pages {
    my @calls = @_;
    return sum map { $_->{pages} } @calls;
}

# A digit for each call.
sub rescued {
    my @calls = @_;
    return join '', map { $_->{rescues} } @calls;
}

sub answers {
    my @calls = @_;
    return join "\n", map { $_->{answer} } @calls;
}

# A race that the worker has begun would be stored after the reset.
sub forget {
    my $node = shift;
    worker_catches_up($node) or die 'the worker is stuck';
    return $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
}

1;
