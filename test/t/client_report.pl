# report, as text and JSON: what it says of each statement, and that its commands do what it says.
use strict;
use warnings;

use JSON::PP qw(decode_json);
use MarginTest;
use PostgreSQL::Test::Utils;
use Reports;
use Test::More;

my $node      = start_scene();
my $page_file = PostgreSQL::Test::Utils::tempdir . '/report.html';

sub sql { return $node->safe_psql('postgres', shift) }

sub actions_of { return join ', ', map { $_->{action} } @{ $_[0]{steps} } }

sub state_of { return join(' ', @{ $_[0]{labels} }) . ': ' . actions_of($_[0]) }

# Runs a statement's command, and returns the statement as the next report has it.
sub follow {
    my ($pattern, $action) = @_;
    my ($step) = grep { $_->{action} eq $action } @{ statement_like($pattern)->{steps} } or die "no step $action";
    sql($step->{command});
    return statement_like($pattern);
}

like(report(), qr/\A0 violations.*^Run your application.*min_cost \(0\).*min_duration \(7ms\)/ms,
    'an empty report says what to do, with the thresholds');
is_deeply([ @{ report_json() }{qw(violations statements)} ], [ [], [] ], 'and its JSON lists nothing');

# ---- The server's mode ----

my $mode = 'Mode observe by default; resolve for role shop.';
like(report(), qr/^\Q$mode\E$/m, 'the mode comes from the configuration and the roles');
{
    local $ENV{PGOPTIONS} = '-c pg_margin.mode=off';
    is(report_json()->{summary}{mode}, $mode, "not from the report's own connection");
}
like(report_json('-U', 'shop')->{summary}{mode}, qr/^Mode unknown.*resolve for role shop/,
    'a role with a mode of its own, who cannot read the files, does not guess');

# ---- What was changed ----

add_traffic();
my $report = report_json();
my ($mixed, $prepared, $fixed) = map { statement_like($_) } qr/mixed/, qr/prepared/, qr/fixed/;
my ($violation) = grep { $_->{query} =~ /mixed/ } @{ $report->{violations} };
is($violation->{outcome}, 'undecided', 'pg_margin_violations shows only the undecided variant of the mixed class');
is_deeply([ map {"$_->{label} $_->{in_force}"} @{ $mixed->{variants} } ], [ 'changed 1', 'undecided 0' ], 'the report has both');
like($mixed->{variants}[0]{hint}, qr/scans_depot_id/, 'with the hint');
is($mixed->{runs_now}, "A verdict's plan, for 1 of its 2 variants. The planner's plan for the rest.", 'and what runs now');
is($mixed->{still_at_stake_ms}, $mixed->{variants}[1]{still_at_stake_ms}, 'only the undecided one is at stake');
like($mixed->{events}[0]{event}, qr/adopted/, 'the verdict is in its timeline');
is($report->{summary}{changed}, 2, 'changed plans are counted');
like($report->{violations}[0]{query}, qr/fixed/, 'a fixed statement has saved the most');
is_deeply([ map { $_->{queryid} } @{ $report->{statements} } ], [ map { $_->{queryid} } $mixed, $prepared, $fixed ],
    'but ranks after those that are still at stake');
is_deeply([ map { $_->{queryid} } @{ report_json('--changed')->{statements} } ], [ map { $_->{queryid} } $mixed, $fixed ],
    '--changed');
is_deeply($prepared->{variants}[0]{literals}, [ "'0'::integer", "'NULL'::text", 'NULL::text', "'it''s'::bpchar" ],
    'parameters are SQL literals');
is_deeply(
    [ sort keys %$violation ],
    [   sort qw(queryid role database query parameters outcome reason state margin bound cost rival_cost io_bytes
          rival_io_bytes difference calls mean_ms default_ms rival_ms time_at_stake_ms first_seen last_seen plan
          rival_plan hint advice cure) ],
    'a violation has its released fields');

my $text = report();
like($text, qr/^2 plans changed.*^1\. \[changed, undecided\].*Verdict +confirmed.*Outcome +undecided: .*^2\. /ms,
    'the text has both variants');
like($text, qr/^ +Next +Review\. .*\n +SELECT \* FROM pg_margin_review\($mixed->{queryid}\);$/m, 'the next command');
like($text, qr/^ +Events +\d{4}-\d\d-\d\d \d\d:\d\d:\d\d IST  adopted/m, 'events, with a zone');
like($text, qr/^ +Values +\$1 = '0'::integer, \$2 = 'NULL'::text, \$3 = NULL::text/m, 'literals');
like($text, qr/^at stake +\w.*\nmargin +\w.*\nbound +\w.*\nchanged +\w/m, 'and what its words mean');
like($text, qr/<b>\\x1B\[2J/, 'a terminal escape is spelled out');
like(report('--limit', 1), qr/\A3 violations.*cut to the first 1 of 3 statements(?!.*^2\. )/ms, '--limit');

my $json = report('--json', '--html', $page_file);
like($fixed->{variants}[0]{query}, qr/\Q@{[MARKUP]}\E/, 'JSON has the query as it was');
like($json, qr/"queryid": "$fixed->{queryid}"/, 'and its id as a string');
my $page = slurp_file($page_file);
my ($embedded) = $page =~ m{<script id="report" type="application/json">(.*?)</script>}s;
is_deeply(decode_json($embedded), decode_json($json), 'the page holds the same data');
unlike($embedded, qr/[<\e]/, 'with nothing that a browser or terminal acts on');
ok($page !~ /<\w+ [^>]*\b(?:src|href)=/, 'and refers to no other file');

sql('CREATE ROLE visitor LOGIN; ALTER ROLE visitor SET search_path = pg_catalog');
my $hidden = report('-U', 'visitor');
like($hidden, qr/Query +\(hidden/, "another role's query is hidden");
unlike($hidden . report('-U', 'visitor', '--json'), qr/scans|$fixed->{queryid}|it''s/, 'and so are its plans, id and values');

# ---- Each command leads to the next state ----

is(state_of($prepared), 'undecided: Review, Turn on resolve', 'a tie in observe');
sql("SET pg_margin.review_budget = '1ms'; SET pg_margin.debug_page_time = 1; SELECT FROM pg_margin_review($prepared->{queryid})");
like(statement_like(qr/prepared/)->{variants}[0]{reason}, qr/within pg_margin\.review_budget/,
    'a review that is cut short names review_budget');
like(state_of(follow(qr/prepared/, 'Review for longer')), qr/^proposed: (Run the cure, )?Turn on resolve, Pin$/,
    "a review's result");
like(state_of(follow(qr/prepared/, 'Pin')), qr/^waiting: Turn on resolve/, 'a pin in observe');
is(report_json()->{summary}{changed}, 2, 'changes no plan');
like(state_of(follow(qr/prepared/, 'Turn on resolve')), qr/^pinned: .*Release$/, 'until resolve is on');
is(run_as(CLERK, 'SHOW pg_margin.mode'), 'resolve', 'for that role');
like(state_of(follow(qr/prepared/, 'Release')), qr/^changed: .*Pin, Reject$/, 'a released pin is a verdict');
like(state_of(follow(qr/prepared/, 'Reject')), qr/^rejected: .*Release$/, 'a rejection');
like(join(' ', map { $_->{event} } @{ statement_like(qr/prepared/)->{events} }), qr/withdrawn .*released pinned$/,
    'the timeline tells all this, the newest first');
like(state_of(follow(qr/prepared/, 'Release')), qr/^withdrawn: .*Review/, 'and its release');

sql('SELECT pg_margin_exclude(-5)');
my ($excluded) = grep { $_->{queryid} eq '-5' } @{ report_json()->{statements} };
is(state_of($excluded), 'excluded: Release', 'a control on a statement that never ran is listed');
sql($excluded->{steps}[0]{command});
is(sql('SELECT count(*) FROM pg_margin_controls'), 0, 'and can be released');

sql(RESOLVE . 'SET pg_margin.rescue = on; SET pg_margin.debug_rescue_at = 1;' . trap_query() =~ s/note/note AS overran/r);
my ($rescued) = grep { $_->{rescues} } @{ report_json()->{statements} };
ok(scalar(grep { $_ eq 'rescued' } @{ $rescued->{labels} }), 'a rescue is listed');
like(report_json()->{summary}{mode}, qr/1 statement has run in resolve all the same/, 'and a session that sets its own mode');

# ---- Force and freeze ----

my $forced = trap_query(1) =~ s/note/upper(note) AS forced/r;
run_as('shop', "SELECT pg_margin_force('$forced', '/*+ SeqScan(scans) */')");
is(state_of(statement_like(qr/forced/)), 'pinned: Nothing to do, Release', 'a forced plan');
run_as('shop', "$forced;" x 3);
my $first = report_json()->{statements}[0];
is(state_of($first), 'harmful: Release', 'comes first when it does harm');
cmp_ok($first->{time_lost_ms}, '>', 0, 'with what it has lost');
sql($first->{steps}[0]{command});

sql('CREATE TABLE parcels AS SELECT id, depot FROM scans WHERE id < 3000; CREATE INDEX parcels_id ON parcels (id);'
      . 'ANALYZE parcels; GRANT SELECT ON parcels TO shop');
my $frozen = 'SELECT sum(depot) AS frozen FROM parcels WHERE id < 9';
run_as('shop', $frozen);
my $changed = report_json()->{summary}{changed};
sql('SELECT pg_margin_freeze(' . statement_like(qr/frozen/)->{queryid} . ')');
run_as('shop', $frozen);
is(state_of(statement_like(qr/frozen/)), 'frozen: Nothing to do, Release', 'a frozen plan');
is(report_json()->{summary}{changed}, $changed, 'is no change');

sql('DROP INDEX parcels_id');
run_as('shop', $frozen);
like(report(), qr/^1\. \[lapsed\b.*the pin has lapsed: an index.*Runs now The planner's plan, not the pinned one/ms,
    'a pin that has lapsed comes first, and says why');

# ---- The server as a whole ----

sub notice { return report_json(@_)->{summary}{notices}[0] }

$node->append_conf('postgresql.conf', 'pg_margin.enabled = off');
$node->reload;
$node->poll_query_until('postgres', 'SELECT NOT enabled FROM pg_margin_status') or die 'not switched off';
like(report(), qr/^pg_margin is switched off.*^0 plans changed/ms, 'the off switch');
sql(notice()->{command});
ok($node->poll_query_until('postgres', 'SELECT enabled FROM pg_margin_status'), 'and its command');

sub configure {
    my ($setting, $value) = @_;
    sql("ALTER SYSTEM SET pg_margin.$setting = $value; SELECT pg_reload_conf()");
    return $node->poll_query_until('postgres', "SELECT current_setting('pg_margin.$setting') = '$value'") || die "$setting is not $value";
}

configure(keep_constants => 'off');
run_as('shop', 'SET pg_margin.mode = observe;' . trap_query() =~ s/note/'a secret' || note AS masked/r);
is(notice()->{action}, 'Constants are not kept', 'keep_constants = off is explained');
unlike(report() . report('--json'), qr/a secret|it''s/, 'no constant shows');
unlike(actions_of(statement_like(qr/masked/)), qr/Review/, 'and no review is offered');
configure(keep_constants => 'on');

sql('DROP EXTENSION pg_margin; CREATE SCHEMA "Our tools"; CREATE EXTENSION pg_margin SCHEMA "Our tools"');
like(state_of(follow(qr/fixed/, 'Pin')), qr/^pinned/, 'commands name the schema of the extension');

$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
$node->restart;
$node->command_checks_all([qw(pg_margin report -d postgres)], 0, [qr/\A0 violations.*^Preload/ms],
    [qr/note: .*shared_preload_libraries/], 'without a shared store, the report says why it is empty');

done_testing();
