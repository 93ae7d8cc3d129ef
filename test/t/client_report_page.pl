# The report's page in a browser, opened from a file that a real server's report wrote.
use strict;
use warnings;

use Browser;
use MarginTest;
use PostgreSQL::Test::Utils;
use Reports;
use Test::More;

plan skip_all => 'the page is tested on the default version of PostgreSQL, or with PG_MARGIN_BROWSER'
  unless $ENV{PG_MARGIN_BROWSER};

my $node      = start_scene();
my $directory = PostgreSQL::Test::Utils::tempdir;
my $browser   = Browser->new($ENV{PG_MARGIN_BROWSER});

sub open_report {
    my ($name, @arguments) = @_;
    my $report = report_json('--html', "$directory/$name.html", @arguments);
    $browser->visit("$directory/$name.html");
    return $report;
}

sub listed { return join ' ', map { /AS ([a-z]+)/ ? $1 : '?' } $browser->texts('.statement > summary > code') }

sub found_by {
    $browser->type('#search', shift);
    return listed();
}

sub copied {
    my $button = qq{.statement-body button[aria-label="Copy the $_[0]"]};
    $browser->click($button);
    $browser->wait_for("all('$button')[0].textContent !== 'Copy'");
    return $browser->js('navigator.clipboard.readText()');
}

sub sideways_scrollers {
    return $browser->js(
        q{all('html, #list :not(summary code, .queryid *)').filter(node => node.clientWidth > 0 &&
              node.scrollWidth > node.clientWidth + 1).map(node => node.outerHTML.slice(0, 80))});
}

open_report('empty');
like($browser->text('#notices'), qr/Run your application.*min_cost \(0\).*min_duration \(7ms\)/s,
    'an empty report says what to do, with the thresholds');
is($browser->js("all('canvas, #totals, #search').filter(node => node.checkVisibility()).length"), 0, 'in place of charts');

add_traffic();
my ($mixed, $prepared, $fixed) = @{ open_report('full')->{statements} };

# ---- What changed, and what to do ----

like($browser->text('body > header'), qr/\d\d:\d\d:\d\d UTC\+05:30.*observe by default; resolve for role shop/s,
    "the header has a time with its zone, and the server's mode");
like($browser->text('#totals'), qr/Plans changed\s+2\b/, 'changed plans are counted');
is_deeply([ map { s/ in database postgres//r } $browser->texts('#answers h2') ],
    [ 'What it saved', 'What to fix next', 'What needs attention' ], 'the page opens with the three answers');
is($browser->js("Chart.getChart(all('#savings canvas')[0]).data.datasets[0].data.reduce((a, b) => a + b).toFixed(3)"),
    $node->safe_psql('postgres', 'SELECT round(net_ms::numeric, 3) FROM pg_margin_status'), 'its chart has the net savings');
like($browser->text('#attention'), qr/still at stake.*AS mixed.*pg_margin_review/s, 'a stake comes with its command');
is(listed(), 'mixed prepared fixed', 'what is fixed comes last');
is_deeply([ $browser->texts('.next b') ], [qw(Review Review Pin)], 'each row names its next step');
is_deeply([ $browser->texts('.next code') ], [ map { $_->{steps}[0]{command} } $mixed, $prepared, $fixed ], 'with its command');
$browser->click('.next button');
$browser->wait_for("all('.next button')[0].textContent !== 'Copy'");
is($browser->js('navigator.clipboard.readText()'), "SELECT * FROM pg_margin_review($mixed->{queryid});", 'to copy');
is($browser->text('.statement[open]'), '', 'without opening the row');
$browser->click('.statement > summary > code');
$browser->wait_for("all('.statement-body').length === 1");
my $open = $browser->text('.statement[open]');
like($open, qr/Runs now\s+A verdict's plan, for 1 of its 2 variants/, 'a row opens, and says which plan runs');
$browser->wait_for("Chart.getChart(all('.times canvas')[0]) !== undefined");
is($browser->js("Chart.getChart(all('.times canvas')[0]).data.datasets[1].data[1].name"), 'adopted',
    'its time is charted, with its change of plan');
like($open, qr/Timeline.*UTC\+05:30\s+adopted/s, 'with its timeline');
like($open, qr/Verdict\s+confirmed.*Hint\s+Copy\s+\/\*\+ IndexScan.*\bundecided\b.*LIMIT 6/s, 'and its verdict beside the undecided variant');
like($open, qr/costs are [\d.]+% apart, within the bound of 100.0%, which is the estimate's own error/, 'margin and bound are explained');
like($browser->text('.statement[open] .rival header'), qr/runs now/, 'the plan that runs is marked');
like($browser->text('.statement[open] .rival mark'), qr/scans_depot_id/, 'and so is its difference');

$browser->click('.statement:last-child > summary > code');
$browser->wait_for("all('.statement-body').length === 2");
like($browser->text('.statement:last-child .variant-body code'), qr{</script><!--<b>\\u001b\[2J\@report\.json\@},
    'markup in a statement stays text');

# ---- Search and filters ----

$browser->click('#filters label:nth-child(2)');
is(listed(), 'mixed fixed', 'the filter for changed plans');
is($browser->text('#shown'), 'Showing 2 of 2 that match, out of 3 statements.', 'and its count');
$browser->click('#filters label');

my %without_plans = (%{ $prepared->{variants}[0] }, plan => undef, rival_plan => undef);
is_deeply([ grep { defined && /seen_only_in_plans/ } values %without_plans ], [], 'an index that appears only in plans');
is(found_by('Seen_only_in_plans'), 'prepared', 'is found');
my ($log_entry) = slurp_file($node->logfile) =~ /^(.*pg_margin: queryid=$prepared->{queryid} .*)$/m;
is(found_by($_), 'prepared', "so is $_") for "queryid=$prepared->{queryid}", $prepared->{queryid}, 'the clerk';
is(found_by($log_entry), 'prepared', 'and a whole entry of the log');
is(found_by('no such thing') . $browser->text('#shown'), 'No match among 3 statements.', 'a search can find nothing');

sub controls_and_list {
    return join '|', @{ $browser->js("all('#search, #filters :checked').map(control => control.value)") }, listed();
}

sub previous_entry {
    my $history = $browser->call('Page.getNavigationHistory');
    return ('Page.navigateToHistoryEntry', entryId => $history->{entries}[ $history->{currentIndex} - 1 ]{id});
}

found_by('mixed');
$browser->click('#filters label:nth-child(2)');
$browser->visit("$directory/empty.html");
$browser->load(previous_entry());
is(controls_and_list(), 'mixed|changed|mixed', 'after Back, the controls and the list agree');
$browser->click('#history a');
$browser->wait_for("all('#search')[0].value !== 'mixed'");
is(controls_and_list(), "queryid=$fixed->{queryid}|all|fixed", 'an event leads to its statement');
$browser->call(previous_entry());
$browser->wait_for("all('#search')[0].value === 'mixed'");
is(controls_and_list(), 'mixed|changed|mixed', 'and Back returns');
$browser->click('#filters label');

# ---- Copying ----

found_by('fixed');
is(copied('queryid'),   $fixed->{queryid},            'the queryid is copied');
is(copied('statement'), $fixed->{variants}[0]{query}, 'the statement, with its control character');
is(copied('hint'),      $fixed->{variants}[0]{hint},  'the hint');
$browser->click('.queryid code', 2);
is($browser->js('getSelection().toString()'), $fixed->{queryid}, 'a double click takes the whole queryid');
found_by('prepared');
is(copied('parameters'), q{'0'::integer, 'NULL'::text, NULL::text, 'it''s'::bpchar}, 'parameters are literals');
$node->safe_psql('postgres', copied('command'));
$node->safe_psql('postgres', "SELECT pg_margin_pin($fixed->{queryid}), pg_margin_exclude(-5)");

open_report('reviewed');
is(found_by('proposed'), 'prepared', "the copied command runs, and the review's result is found");
like($browser->text('.statement[open]'), qr/Advice\s+.*matches late/, 'with its advice');
is(found_by('pinned'), 'fixed', 'so is a pin');
found_by('queryid=-5 excluded');
$browser->click('#filters label:has([value=excluded])');
$browser->click('.queryid code', 2);
is($browser->js('getSelection().toString()') . ' ' . copied('queryid'), '-5 -5', 'a negative queryid keeps its sign');

# ---- Layout ----

$browser->visit("$directory/full.html");
found_by('fixed');
is_deeply(sideways_scrollers(), [], 'at 1280 px nothing scrolls sideways');
my @tops = map { $browser->js("all('.plans .$_ > *').map(line => line.offsetTop)") } qw(default rival);
is_deeply($tops[0], $tops[1], 'and the two plans stay level');
$browser->resize(375);
$browser->wait_for('document.documentElement.scrollWidth <= 375');
is_deeply(sideways_scrollers(), [], 'nor at 375 px');
like($browser->text('.variant-body code'), qr/ORDER BY id DESC LIMIT 5/, 'where the whole statement shows');
$browser->resize(1280);

$browser->click("#$_ summary") for qw(slowdown scatter);
$browser->wait_for("all('figure table').length === 2");
like($browser->text('#slowdown table'), qr/\d+x/, "a chart's figures are in text");
like($browser->text('#scatter table'), qr/$mixed->{queryid}\s+undecided/, "and the other's");

open_report('cut', '--limit', 1);
like($browser->text('#shown'), qr/^Showing 1 of 4 statements\. This report is cut to the first 1 of 4/, '--limit is told');
open_report('hidden', '-U', CLERK);
like($browser->text('#list'), qr/hidden: it is another role's/, "another role's statement is hidden");

is_deeply([ $browser->errors ], [], 'the console has no error');
undef $browser;

done_testing();
