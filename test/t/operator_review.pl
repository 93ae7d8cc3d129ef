# pg_margin_review races what observe mode flagged, and changes no plan.
use strict;
use warnings;

use MarginTest;
use Operator;
use Test::More;

my $node = start_node('review', 'pg_margin.error_bound = 1', 'pg_margin.io_error_bound = 1', 'pg_margin.min_cost = 0');
load_trap($node);
$node->safe_psql('postgres', 'CREATE ROLE alice; CREATE ROLE bob; GRANT ALL ON scans TO alice, bob');

sub sql { return $node->safe_psql('postgres', shift) }

sub review_after {
    my ($script, $columns) = @_;
    sql("SELECT pg_margin_reset(); $script");
    return sql("SELECT $columns FROM pg_margin_review()");
}

is sql('SELECT count(*) FROM pg_margin_review()'), 0, 'with nothing flagged there is nothing to review';

my $query   = trap_query();
my $queryid = queryid_of($node, $query);
is review_after($query, "queryid = $queryid, query, outcome, default_ms > 5 * rival_ms"), "t|$query|measured|t",
  'a flagged statement is raced';
like sql('SELECT difference FROM pg_margin_violations'), qr/scans_depot_id instead of scans_pkey/, 'its record names the winner';
is sql('SELECT hint FROM pg_margin_violations'), '/*+ IndexScan(scans scans_depot_id) */', 'and gives it as a hint';
like sql('SELECT advice FROM pg_margin_violations'), qr/public\.scans .* matches late/, 'with advice';
is sql('SELECT state FROM pg_margin_verdicts'), 'proposed', 'the winner is only proposed';
ok !gets_winner($node, $query, ''),      'observe keeps the planner\'s plan';
ok !gets_winner($node, $query, RESOLVE), 'and so does resolve, until it has run a race of its own';
is sql('SELECT count(*) FROM pg_margin_review()'), 0, 'what has been reviewed is not reviewed again';
is sql("SELECT outcome FROM pg_margin_review($queryid)"), 'measured', 'unless it is asked for by its query id';
is sql('SELECT count(*) FROM pg_margin_review(1)'), 0, 'an unknown query id finds nothing';

sql($query);
like sql('SELECT outcome, advice FROM pg_margin_violations'), qr/^measured\|.*late/, 'the findings outlast the next execution';

settle($node, $query);
ok gets_winner($node, $query), 'resolve goes on to adopt the winner';
my $state = sql('SELECT state FROM pg_margin_verdicts');
sql("SELECT FROM pg_margin_review($queryid)");
is sql('SELECT state FROM pg_margin_verdicts'), $state, 'a review leaves a verdict as it is';
ok gets_winner($node, $query), 'and in use';
sql("SELECT pg_margin_pin($queryid); SELECT FROM pg_margin_review($queryid)");
is sql('SELECT state FROM pg_margin_verdicts'), 'pinned', 'and a pin too';
sql("SELECT pg_margin_reject($queryid); SELECT FROM pg_margin_review($queryid)");
is sql('SELECT state FROM pg_margin_verdicts'), 'rejected', 'and a rejection';
sql("SELECT pg_margin_release($queryid)");

is review_after('PREPARE q AS ' . trap_query('$1') . '; EXECUTE q (0)', 'outcome, default_ms > 5 * rival_ms'), 'measured|t',
  'a prepared statement is raced with its parameters';
is review_after("SET enable_hashjoin = off; SET random_page_cost = 3.5; $query", 'outcome'), 'measured',
  'and any statement with the settings of its session';
is sql("SET work_mem = 999; SET search_path = pg_catalog; SELECT outcome FROM public.pg_margin_review($queryid);"
      . q{SELECT current_setting('work_mem'), current_setting('enable_hashjoin'), current_setting('search_path')}),
  "measured\n999kB|on|pg_catalog", 'which neither take from the reviewer\'s nor stay behind';

my $by_both = "SET ROLE alice; $query; SET ROLE bob; $query";
is review_after($by_both, q{string_agg(userid::regrole || ' ' || outcome, ', ' ORDER BY userid)}),
  'alice measured, bob measured', 'a superuser reviews every role\'s statements';
is sql("SELECT FROM pg_margin_reset(); $by_both \\g /dev/null\n SELECT userid::regrole FROM pg_margin_review()") =~ s/.*\n//sr,
  'bob', 'an ordinary role only its own';

like review_after("SET ROLE alice; $query; RESET ROLE; REVOKE ALL ON scans FROM alice", 'outcome, reason'),
  qr/^undecided\|.*permission denied/, 'a role that has lost its privileges gets no trial';
is review_after("UPDATE scans SET note = 'changed' WHERE id = 1 AND depot = 0; UPDATE scans SET note = 'kept' WHERE id = 1",
    'DISTINCT default_ms > 0'), 't', 'the reading part of an UPDATE is tried';
is sql('SELECT note FROM scans WHERE id = 1'), 'kept', 'and the rest is not run again';
like review_after('CREATE TEMP TABLE scans (LIKE scans INCLUDING ALL);' . $query, 'outcome, reason'),
  qr/^undecided\|the statement (cannot be repeated|reads a temporary)/, 'a table is not mistaken for a temporary one of its name';
sql('GRANT SELECT ON scans TO alice; CREATE SEQUENCE secret');
sql('SELECT pg_margin_reset(); SET ROLE alice;' . trap_query(q{0 AND id::oid <> 'secret'::regclass}) . '; RESET ROLE; DROP SEQUENCE secret');
like sql('SET ROLE alice; SELECT reason FROM pg_margin_review()'),
  qr/^(?!.*secret).*42P01/s, 'an error does not tell a constant that names an object';
like review_after("$query; ALTER TABLE scans RENAME note TO remark", 'outcome, reason'),
  qr/^undecided\|.*column "note" does not exist/, 'a statement that is no longer valid is reported, and raises no error';

like error_of($node, 'BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM pg_margin_review()'), qr/55000: .*serializable/,
  'a serializable transaction cannot review';

done_testing;
