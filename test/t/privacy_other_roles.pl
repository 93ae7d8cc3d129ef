# An ordinary role can neither read, steer, reset nor flood out another's statements.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_trap_node('roles', 'pg_margin.max_classes = 40', 'pg_margin.text_memory = 4MB');
$node->safe_psql(
    'postgres', q{
    CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN;
    CREATE ROLE monitor LOGIN IN ROLE pg_read_all_stats;
    CREATE ROLE deputy LOGIN NOINHERIT IN ROLE alice;
    GRANT SELECT ON scans TO alice, bob;
    GRANT CREATE ON SCHEMA public TO bob;
    GRANT SET ON PARAMETER pg_margin.show_constants TO PUBLIC});

sub as { return "SET SESSION AUTHORIZATION $_[0];"; }
sub run_as { return $node->safe_psql('postgres', as($_[0]) . $_[1]); }
sub error_as { return error_of($node, as($_[0]) . $_[1]); }

my $alice = as('alice') . RESOLVE;
my $bob = as('bob') . RESOLVE;
my $secret = trap_query_with(q{note <> 'hunter2'});
win($node, $secret, $alice);
my $id = run_as('alice', 'SELECT queryid FROM pg_margin_verdicts');
run_as('alice', 'SELECT pg_margin_exclude(424242)');

# ---- Reading ----

my @sources = (
    map({"pg_margin_$_"} qw(violations verdicts decisions buckets controls status)),
    'pg_margin_variants()', 'pg_margin_export()', 'pg_margin_review()', "pg_margin_review($id)");
my $everything = join '', map {"SELECT r::text FROM $_ AS r;"} @sources;
my $telltale = qr/hunter2|scans|depot|$id|424242/;
unlike(run_as('bob', $everything), $telltale, "nothing shows another role's text, constants, plans or query id");
is(run_as('bob', 'SELECT count(*), count(coalesce(cost, rival_cost, io_bytes, rival_io_bytes)) FROM pg_margin_violations'),
    '1|0', "its row is there, without the plans' estimates");
unlike(run_as('deputy', 'SELECT v::text FROM pg_margin_variants() AS v'), $telltale, 'a member reads nothing');
like(run_as('deputy', 'SET ROLE alice; SELECT query FROM pg_margin_verdicts'), qr/hunter2/, 'until SET ROLE');
like(run_as('monitor', 'SELECT query, plan FROM pg_margin_violations'), qr/hunter2.*Limit/s, 'pg_read_all_stats reads all');
is(run_as('monitor', "SELECT count(*) FROM pg_margin_review($id)"), 0, 'but cannot run a statement as its role');

# ---- Steering ----

ok(!is_steered($node, $secret, $bob), "one role's verdict does not steer another");
for my $function (qw(pin reject exclude release)) {
    for my $role (qw(bob monitor)) {
        like(error_as($role, "SELECT pg_margin_$function($id, 'alice'::regrole)"),
            qr/permission denied/, "$role cannot $function for another role");
    }
}
like(error_as('bob', "SELECT pg_margin_pin($id, 0)"), qr/no verdict to pin/, 'role 0 means the caller');
run_as('bob', "SELECT pg_margin_reject($id, 0), pg_margin_exclude($id), pg_margin_release(424242, 0)");
ok(is_steered($node, $secret, $alice), "a role's rejection and exclusion are its own");
is(run_as('alice', 'SELECT control FROM pg_margin_controls WHERE queryid = 424242'), 'exclude', 'and so is its release');
run_as('bob', "SELECT pg_margin_release($id)");

for my $call ('pg_margin_reset()', q{pg_margin_reset('bob'::regrole)}, q{pg_margin_import('{}')}) {
    like(error_as('bob', "SELECT $call"), qr/permission denied for function/, "$call needs a grant");
}
my $export = run_as('alice', 'SELECT pg_margin_export()');
$node->safe_psql('postgres', 'GRANT EXECUTE ON FUNCTION pg_margin_import TO bob');
for my $role ('NULL', q{'alice'}) {
    unlike(scalar output_of($node, as('bob') . "SELECT imported FROM pg_margin_import(\$j\$$export\$j\$, $role)"),
        qr/t/, "even with the grant, a role imports nothing for another (as_role $role)");
}

my $explain = 'EXPLAIN (COSTS OFF) EXECUTE newest;';
my @plans = split /^Limit$/m, $node->safe_psql('postgres',
    RESOLVE . "SET ROLE alice; PREPARE newest AS $secret; EXECUTE newest; $explain SET ROLE bob; $explain");
like($plans[1], qr/scans_depot_id/, 'SET ROLE takes on the verdicts of the role');
like($plans[2], qr/scans_pkey/, 'and a plan that was cached for one role does not steer the next');

my $bound = 'SELECT learned_bound, ms_per_cost FROM pg_margin_status';
my $learned = run_as('alice', $bound);

# ---- Flooding ----

my $padding = 'x' x 3000;
run_as('bob', CHECK_ALL . join '',
    map { 'SELECT ' . 'id, ' x $_ . "1 FROM scans WHERE depot = 1 AND note <> '$padding' ORDER BY id DESC LIMIT 1 \\g /dev/null\n" } 1 .. 400);
cmp_ok(status($node, 'evictions'), '>', 300, 'one role overflows the store');
ok(is_steered($node, $secret, $alice), "another's verdict stays");
like(run_as('alice', 'SELECT query FROM pg_margin_verdicts WHERE query IS NOT NULL'), qr/hunter2/, 'with its text');
is(run_as('alice', $bound), $learned, 'and so does its learned bound');

like(error_as('bob', 'SELECT count(pg_margin_exclude(g)) FROM generate_series(1, 5000) AS g'),
    qr/too many excluded/, "a role's exclusions are limited");
is(run_as('alice', 'SELECT pg_margin_exclude(7)'), 1, 'and leave room for the others');
my @widths = map { 'SELECT ' . 'note, ' x $_ . 'id FROM scans WHERE depot = 0 ORDER BY id DESC LIMIT 5' } 1 .. 4;
win($node, $_, $bob) for @widths;
like(error_as('bob', 'SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts WHERE queryid IS NOT NULL'),
    qr/too many pins/, 'its pins are limited');
is(run_as('alice', "SELECT pg_margin_pin($id)"), 1, 'and leave room for the others');

# ---- Server-wide limits ----

for my $setting (qw(review_budget max_trial_share trial_burst log_interval max_classes text_memory save)) {
    my $value = $node->safe_psql('postgres', "SHOW pg_margin.$setting");
    my $err = error_as('bob', "SET pg_margin.$setting = '$value'; ALTER ROLE bob SET pg_margin.$setting = '$value'");
    is(scalar(() = $err =~ /ERROR:  (?:permission denied|parameter .* cannot be changed)/g), 2, "a role cannot set $setting");
}
# A plan that has run slowly by the time that the worker has planned it is also worth advice, which takes runs of its own.
$node->safe_psql('postgres', q{CREATE FUNCTION late_in_worker() RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS
    $$ BEGIN PERFORM pg_sleep(0.2) WHERE current_setting('application_name') = ''; RETURN true; END $$});
$node->append_conf('postgresql.conf', "pg_margin.max_trial_share = 0\npg_margin.debug_page_time = 1");
$node->restart;
for my $runner (qw(session background)) {
    $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
    settle($node, trap_query_with('late_in_worker()'), as('bob') . RACE_ALL . "SET pg_margin.trial_runner = $runner;");
    worker_catches_up($node) or die 'the worker is stuck';
    is(status($node, 'trials'), 0, "its trial_budget does not lift max_trial_share ($runner)");
}

done_testing;
