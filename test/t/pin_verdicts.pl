# A pinned verdict stays in force until it is released.
use strict;
use warnings;

use MarginTest;
use Operator;
use Test::More;

my $node = start_node('pins', 'pg_margin.max_classes = 20');
load_trap($node);

sub sql   { return $node->safe_psql('postgres', shift) }
sub state { return sql('SELECT state FROM pg_margin_verdicts') }

my $query   = trap_query();
my $other   = $query =~ s/LIMIT 5/LIMIT 6/r;
my $queryid = queryid_of($node, $query);

like error_of($node, "SELECT pg_margin_pin($queryid)"), qr/42704: .*no verdict to pin/, 'there must be a verdict to pin';
like error_of($node, "SELECT pg_margin_pin($_)"), qr/22\d+: .*queryid/, "$_ is not a query id" for 0, 'NULL';

flag_and_review($node, $query);
is sql("SELECT pg_margin_pin($queryid)"), 1, 'a review\'s winner can be pinned';
is state(), 'pinned', 'the view says so';
ok gets_winner($node, $query), 'resolve runs it at once';
ok !gets_winner($node, $query, ''), 'observe still changes no plan';
ok !gets_winner($node, $other), 'nor does it hold for other constants';
like plan_of($node, $query, RESOLVE . 'SET enable_indexscan = off;'), qr/Sort/, 'nor against enable_indexscan = off';

crash($node);
is sql('SELECT query, hint FROM pg_margin_verdicts'), ($query =~ s/\d/?/gr) . '|/*+ IndexScan(scans scans_depot_id) */',
  'a pin survives a crash, with its texts';
ok gets_winner($node, $query), 'and steers';
$node->restart;
crash($node);
ok gets_winner($node, $query), 'and a crash after a clean restart';

sql('SELECT pg_margin_reset()');
ok gets_winner($node, $query), 'and a reset';

sql('SET pg_margin.min_cost = 0;' . join '', map { 'SELECT ' . 'id, ' x $_ . 'note FROM scans WHERE id = 1;' } 1 .. 100);
sql('SET pg_margin.min_cost = 0;' . join '', map { trap_query(2 * $_ - 59) . ';' } 0 .. 59);
cmp_ok sql('SELECT evictions FROM pg_margin_status'), '>', 50, 'a flood of statements fills the store';
ok gets_winner($node, $query), 'and does not evict it';

sql('INSERT INTO scans SELECT g, 1, 1 FROM generate_series(-50000, -1) g; CREATE INDEX unrelated ON scans (note); ANALYZE scans');
settle($node, $query);
is state(), 'pinned', 'new rows, statistics and indexes do not withdraw it';
ok gets_winner($node, $query), 'or change its plan';
sql('DROP INDEX unrelated; DELETE FROM scans WHERE id < 0; VACUUM FULL ANALYZE scans');

my $rows = sql($query);
sql('DROP INDEX scans_depot_id');
is settle($node, $query), join("\n", ($rows) x 8), 'without its index, the statement still runs';
like sql('SELECT state, reason FROM pg_margin_verdicts'), qr/^pinned\|the pin has lapsed: an index/,
  'and the view says that the pin cannot be followed';
sql('CREATE INDEX scans_depot_id ON scans (depot, id)');
settle($node, $query);
ok gets_winner($node, $query), 'it holds again once the index is back';

is sql("SELECT pg_margin_release($queryid)"), 1, 'a pin can be released';
is state(), 'probation', 'which leaves an ordinary verdict';
is sql("SELECT pg_margin_release($queryid)"), 0, 'there is then nothing to release';
crash($node);
is state(), '', 'and a crash does not bring the pin back';

flag_and_review($node, $query);
sql("SELECT pg_margin_pin($queryid, any_constants => true)");
ok gets_winner($node, $other), 'any_constants extends a pin to other constants';
is sql(RESOLVE . $other), sql($other), 'which get their own rows';
ok !gets_winner($node, $other =~ s/note/depot, note/r), 'but not to other statements';
crash($node);
sql('SELECT pg_margin_reset()');
ok gets_winner($node, $other), 'that survives a crash and a reset too';

my $prepared = 'PREPARE q AS ' . trap_query('$1') =~ s/LIMIT 5/LIMIT \$2;/r;
sql("SELECT pg_margin_release($queryid); SELECT pg_margin_reset()");
ok !gets_winner($node, $other), 'and ends with the pin';

flag_and_review($node, 'EXECUTE q (0, 5)', $prepared);
sql('SELECT pg_margin_pin(queryid, any_constants => true) FROM pg_margin_verdicts');
my $plans = sql(RESOLVE . $prepared . join '', map { "EXPLAIN (ANALYZE, COSTS OFF) EXECUTE q (0, $_);" } (5, 6) x 10);
is scalar(() = $plans =~ /scans_depot_id/g), 20, 'a prepared statement follows its pin on twenty executions';

done_testing;
