# With pg_margin.keep_constants = off, no constant is in a view, an export, a file or the log.
use strict;
use warnings;

use Detour;
use MarginTest qw(worker_catches_up);
use Operator qw(queryid_of);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_detour_node('keep_constants', 'pg_margin.log_interval = 0', 'pg_margin.keep_constants = on');
my $secret = qr/hunter|8675309/;

sub sql { return $node->safe_psql('postgres', shift) }

# A literal, a number, a comment, a parameter and a custom setting; and a statement that is clipped.
sub traffic {
    my $mark = shift;
    my $setup = "SET app.tenant = 'hunter_tenant'; PREPARE q AS " . newest("0 AND note <> \$1 AND id <> -$mark") . ';';
    learn($node, newest("0 AND /* hunter_comment */ note <> E'hunter\\'s' AND id < 8675309 + $mark"));
    learn($node, "EXECUTE q ('hunter_parameter')", $setup);
    learn($node, newest("0 AND id > $mark - 9 AND note <> '" . 'hunter ' x 6000 . "'"));
    return learn($node, newest("0 AND note <> \$\$hunter\$\$ AND id <> $mark"), 'SET pg_margin.mode = observe;');
}

sub everything_shown {
    my $views = sql(q{SELECT relname FROM pg_class WHERE relname LIKE 'pg\_margin\_%' AND relkind IN ('v', 'r')});
    return sql('SELECT pg_margin_sync(); SELECT query, statement, encode(record, $$escape$$) FROM _pg_margin.mirror;' . join('', map { "TABLE $_;" } split /\n/, $views) . 'SELECT * FROM pg_margin_variants(); SELECT pg_margin_export()');
}

sub files {
    return join '', map { slurp_file($_) =~ s/[^ -~]+/ /gr } glob $node->data_dir . '/{,pg_stat/}pg_margin.*';
}

traffic(1);
sql(q{SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts WHERE query LIKE '%8675309%'});
$node->restart;
like(everything_shown(), qr/$_/, "when it is on, $_ is kept") for qw(8675309 hunter_comment hunter_parameter hunter_tenant);
like(files(), $secret, '... also on disk');
my $verdicts = verdict($node, 'count(*)');

sql('ALTER SYSTEM SET pg_margin.keep_constants = off');
$node->reload;
$node->poll_query_until('postgres', "SELECT NOT current_setting('pg_margin.keep_constants')::bool") or die 'no reload';
unlike(everything_shown(), $secret, 'a reload hides what was stored before');
is(verdict($node, 'count(*)'), $verdicts, '... and ends no verdict');

traffic(2);
cmp_ok(verdict($node, 'count(*)'), '>', $verdicts, 'sessions go on learning');
unlike(everything_shown(), $secret, '... and keep no constant');
is( sql(q{SELECT DISTINCT query FROM pg_margin_verdicts WHERE state = 'pinned'}),
    'SELECT id FROM parcels WHERE visit(id) AND depot = ? AND   note <> ? AND id < ? + ? ORDER BY id DESC LIMIT ?',
    'a statement can still be told by its text');
like(sql(q{SELECT plan FROM pg_margin_violations WHERE query LIKE '%note <> ? AND id <> ?%'}),
    qr/cost=\d.*Filter: .*depot = \?/s, '... and its plan read');

like(sql('SELECT DISTINCT reason FROM pg_margin_review()'), qr/^the statement cannot be repeated/, 'a review says that it cannot race them');
my $queued = newest("0 AND 'hunter' <> note");
routes($node, 'SET pg_margin.trial_runner = background;' . "$queued;" x 3);
worker_catches_up($node) or die 'the worker never caught up';
routes($node, 'SET pg_margin.trial_runner = background;' . "$queued;" x 3);
like(sql('SELECT reason FROM pg_margin_violations WHERE queryid = ' . queryid_of($node, $queued)), qr/cannot be repeated/,
    '... and so does the worker');

my $forced = newest("0 AND 'hunter' < note");
sql("SELECT pg_margin_force(\$q\$$forced\$q\$, 'IndexScan(parcels parcels_depot)')");
ok(is_steered($node, $forced), 'a plan can be forced by its text');
my $frozen = newest("1 AND 'hunter' > note");
routes($node, "SET pg_margin.min_cost = 0; SET pg_margin.trial_budget = 0; $frozen");
is(sql('SELECT pg_margin_freeze(' . queryid_of($node, $frozen) . ')'), 1, '... or frozen');
unlike(everything_shown(), $secret, '... which keeps no constant either');

$node->stop;
unlike(files(), $secret, 'the files have none');
like(files(), qr/visit\(id\) AND depot = \?/, '... though they have the statements');
unlike(slurp_file($node->logfile), $secret, 'the log has none');
$node->start;
ok(is_steered($node, newest("0 AND note <> E'hunter\\'s' AND id < 8675309 + 1")), 'a pin still holds for its constants');
like(errors_of($node, 'SET pg_margin.keep_constants = on'), qr/cannot be changed now/, 'no session can override it');

done_testing();
