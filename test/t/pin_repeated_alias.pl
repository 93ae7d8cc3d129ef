# Two scans of one alias are told apart by the search and by a pin, and a pin that lapses says where.
use strict;
use warnings;

use JSON::PP qw(decode_json);
use MarginTest;
use Test::More;

my $node = start_node('twins', 'pg_margin.mode = resolve', 'pg_margin.learning_share = -1');
load_trap($node);
sub sql { return $node->safe_psql('postgres', shift) }

my $query = q{SELECT note FROM scans WHERE id = (SELECT id FROM scans WHERE depot = 0 AND note <> '' ORDER BY id DESC LIMIT 1)};

# The subquery's comes last.
sub indexes_of { return join " ", plan_of($node, @_) =~ /\b(scans_\D\w+|Seq)\b/g }
sub forget { return sql('SELECT pg_margin_release(queryid) FROM pg_margin_verdicts; SELECT pg_margin_reset()') }

my $best = 'scans_pkey scans_depot_id';
is indexes_of($query, 'SET pg_margin.mode = off;'), 'scans_pkey scans_pkey', 'stock walks the primary key in the subquery';
settle($node, $query);
is indexes_of($query), $best, 'a race moves that scan, and leaves the other its key';

my $export = sql('SELECT pg_margin_export()');
is_deeply decode_json($export)->{verdicts}[0]{forbid}{decisions}[0]{relations}, ['#1'], 'an export names the scan by its number';
forget();
sql("SELECT pg_margin_import(\$json\$$export\$json\$)");
is indexes_of($query), $best, '... and an import finds it';
forget();
like sql("SELECT i::text FROM pg_margin_import(\$json\$@{[ $export =~ s/#1/#64/r ]}\$json\$) AS i"), qr/unknown relation ""#64""/,
  '... and no number that a scan cannot have';

# Without statistics, the planner takes the index by itself.
sql(q{DELETE FROM pg_statistic WHERE starelid = 'scans'::regclass});
sql('SET pg_margin.min_cost = 0;' . $query . '; SELECT pg_margin_freeze()');
is indexes_of($query), $best, 'a plan is frozen';
sql('ANALYZE scans');
is indexes_of($query, 'SET pg_margin.mode = off;'), 'scans_pkey scans_pkey', 'stock leaves it after ANALYZE';
is indexes_of($query), $best, '... and the pin holds each scan to its own index';

my $reason = q{SELECT reason FROM pg_margin_verdicts WHERE state = 'pinned'};
sql('ALTER INDEX scans_depot_id RENAME TO scans_renamed');
plan_of($node, $query);
like sql($reason), qr/^the pin has lapsed: an index .*; it fails at the scan of scans$/, 'a lapse names the decision that failed';
like sql(q{SELECT detail FROM pg_margin_events WHERE event = 'lapsed'}), qr/it fails at the scan of scans/, '... as does its event';
$node->restart;
like sql($reason), qr/it fails at the scan of scans$/, '... also after a restart';
unlike sql("CREATE ROLE stranger; SET ROLE stranger; $reason"), qr/scans/, '... but not to another role';
sql('ALTER INDEX scans_renamed RENAME TO scans_depot_id');
plan_of($node, $query);
unlike sql($reason), qr/lapsed|fails/, '... and only while it lasts';
forget();

# Each kind of call keeps one of the two scans, which is joined.
sub of_kind {
    my $branch = q{SELECT 'KIND' AS kind, id FROM scans WHERE depot = 1};
    return 'SELECT o.note FROM scans AS o JOIN (' . join(' UNION ALL ', map { $branch =~ s/KIND/$_/r } qw(a b))
      . ") AS u USING (id) WHERE kind = '$_[0]'";
}
sql('SET pg_margin.min_cost = 0;' . of_kind('a') . '; SELECT pg_margin_freeze(); ANALYZE scans');
my $dear = 'SET random_page_cost = 1000;';
isnt indexes_of(of_kind('a'), "$dear SET pg_margin.mode = off;"), indexes_of(of_kind('a')), 'other costs move the planner';
is indexes_of(of_kind($_), $dear), indexes_of(of_kind('a')), "... and a pin holds for kind $_" for qw(a b);
forget();

sub plan_in { return sql("SET pg_margin.mode = $_[0]; PREPARE p(int, int) AS $_[1]; EXPLAIN (COSTS OFF) EXECUTE p(0, 0)") }
my $exists = 'EXISTS (SELECT FROM scans WHERE depot = o.id)';
my $in     = 'IN (SELECT depot FROM scans)';
for my $factored ("SELECT id FROM scans AS o WHERE ($exists AND id = 1) OR ($exists AND id = 3)",
    "SELECT id FROM scans AS o WHERE (id + \$1 $in AND id = 1) OR (id + \$2 $in AND id = 3)",
    "SELECT id FROM (SELECT id, $exists AS a, $exists AS b FROM scans AS o) AS v WHERE (a AND id = 1) OR (b AND id = 3)")
{
    is plan_in(observe => $factored), plan_in(off => $factored), 'the planner still takes a repeated subquery out of an OR';
}

done_testing;
