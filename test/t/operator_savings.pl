# What the views claim is what the callers gained, and a pin cannot hurt unseen.
use strict;
use warnings;

use Operator qw(queryid_of error_of);
use Test::More;
use Traffic;

my $node = start_traffic_node('savings');
my $id   = queryid_of($node, newest_notes()) =~ s/'//gr;

sub sql { return $node->safe_psql('postgres', shift) }

# The worker has its turn between two calls.
sub pages_of {
    my $setup = shift;
    my $pages = 0;
    for my $query (@_) {
        $pages += pages(calls($node, $setup, $query));
        worker_catches_up($node);
    }
    return $pages;
}

sub saving { return sql("SELECT $_[0] FROM pg_margin_savings WHERE queryid = $id") }

# ---- Rescues and lent verdicts ----

my @fresh  = map { newest_notes(1 + $_ % 10) =~ s/ ORDER/ AND id <> -$_ ORDER/r } 1 .. 16;
my $own_id = $id;
$id = queryid_of($node, $fresh[0]) =~ s/'//gr;
my $stock = pages(on_stock($node, '', @fresh));
my $gain  = ($stock - pages_of('', @fresh)) * PAGE_MS;
cmp_ok($gain, '>', $stock * PAGE_MS / 2, 'calls whose constants never come back gain');
cmp_ok(abs(saving('net_ms') / $gain - 1), '<', 0.15, 'net_ms says how much');
is(saving('estimated_ms > measured_ms, is_lower_bound, worker_ms > 0'), 't|f|t', "... by the worker's runs of the default plan");
is(saving('abs(saved_ms - lost_ms - spent_ms - net_ms) + abs(measured_ms + estimated_ms - saved_ms) < 1e-6'), 't', 'it adds up');

my $sums = 'SELECT round(sum(saved_ms)), round(sum(lost_ms)), round(sum(spent_ms)), round(sum(net_ms)), round(sum(worker_ms)) FROM';
my $total = sql("$sums pg_margin_savings");
is(sql("$sums (SELECT *, time_saved_ms AS saved_ms, time_lost_ms AS lost_ms FROM pg_margin_status) AS s"), $total, 'the status agrees');
is(sql("$sums pg_margin_savings_by_hour"), $total, 'so do the hours');
like(sql("SELECT pg_margin_why($id)"), qr/rescued: \d.*callers have saved \d/s, '... and pg_margin_why');
$node->restart;
is(sql("$sums pg_margin_savings_by_hour") . sql("$sums pg_margin_savings"), $total x 2, 'both come through a restart');
forget($node);
is(sql('SELECT count(*) FROM pg_margin_savings_by_hour'), 0, 'a reset forgets the hours');

pages_of('SET pg_margin.trial_runner = session', @fresh[ 0 .. 3 ]);
is(saving('is_lower_bound, worker_ms'), 't|0', 'without a run of the default plan, it is a lower bound');
cmp_ok(saving('saved_ms'), '<=', $stock / 4 * PAGE_MS, '... and no more than the truth');
forget($node);

# The busy tenant's calls make the plan generic.
$id = $own_id;
my $prepare = 'PREPARE q (int) AS ' . newest_notes('$1') . '; SET pg_margin.mode = off;' . 'EXECUTE q (11);' x 6 . 'RESET pg_margin.mode';
my @executions = ('EXECUTE q (1)') x 6;
$gain = (pages(on_stock($node, $prepare, @executions)) - pages(calls($node, $prepare, @executions))) * PAGE_MS;
worker_catches_up($node);
cmp_ok(abs(status($node, 'net_ms') / $gain - 1), '<', 0.15, "a prepared statement's saving is as true");
forget($node);

# ---- A pin for any constants ----

my @skewed = map { newest_notes($_) } 1, (11) x 9;
my @unknown = map { newest_notes("11 AND id <> -$_") } 1 .. 6;
pages_of('SET pg_margin.mode = advise', @skewed);
my $refusal = error_of($node, "SELECT pg_margin_pin($id, any_constants => true)");
like($refusal, qr/55000: a pin for any constants would harm 1 of.*DETAIL: +They take [\d.]+ ms on the planner's plan and [\d.]+ ms on the pinned/s,
    'one that would harm a busy tenant is refused, with its times');
is(sql(q{SELECT count(*) FROM pg_margin_verdicts WHERE state = 'pinned'}), 0, '... and pins nothing');
my ($narrow, $insist) = $refusal =~ /HINT: .*?(SELECT pg_margin_pin.*?;).*?(SELECT pg_margin_force.*;)/ or die $refusal;

$node->restart;
like(error_of($node, "SELECT pg_margin_pin($id, any_constants => true)"), qr/WARNING: .*could not be tried on 1 /,
    'constants that were not kept over a restart cannot be tried, and it says so');
sql("SELECT pg_margin_release($id)");

my @busy = (newest_notes(11)) x 6;
my $usual = pages(on_stock($node, '', @busy));
sql($narrow);
is(pages(calls($node, '', @busy)), $usual, 'the narrower pin leaves that tenant alone');
cmp_ok(pages(calls($node, '', newest_notes())), '<', 1000, '... and helps the other');

sql("SELECT pg_margin_release($id), pg_margin_reset()");
pages_of('SET pg_margin.mode = observe', (@skewed) x 2);
sql($insist);
my $loss = (pages(calls($node, '', @busy)) - $usual) * PAGE_MS;
cmp_ok($loss, '>', 0, 'pg_margin_force insists');
cmp_ok(saving('lost_ms'), '>=', $loss / 2, 'its loss shows');
is(sql(q{SELECT count(*), bool_and(after_ms > before_ms) FROM pg_margin_events WHERE event = 'harmful'}), '1|t', '... with one event');
like(sql("SELECT pg_margin_why($id)"), qr/^Next: SELECT \* FROM pg_margin_release/m, '... and the way out');

# The slow tenant's time, which is most of the mean, is no excuse for what others lose.
sql("SELECT pg_margin_release($id), pg_margin_reset()");
my $slow = newest_notes('1 AND id <> -9');
$id = queryid_of($node, $slow) =~ s/'//gr;
pages_of('SET pg_margin.mode = observe', $slow, @unknown, $slow);
$usual = pages(on_stock($node, '', @unknown));
sql("SELECT pg_margin_force(\$\$$slow\$\$, '/*+ BitmapScan(notes notes_team) */')");
$loss = (pages(calls($node, '', @unknown)) - $usual) * PAGE_MS;
cmp_ok(saving('lost_ms') / $loss, '>=', 0.5, "so does a loss on other constants than the pin's own");

done_testing();
