# report --fail-above, after a test suite that ran in advise.
use strict;
use warnings;

use JSON::PP qw(decode_json);
use PostgreSQL::Test::Utils;
use Test::More;
use Traffic;

my $node = start_traffic_node('gate', 'pg_margin.mode = advise');

sub gate {
    my ($limit, $status, $message, $name, @more) = @_;
    return $node->command_checks_all([ qw(pg_margin report -d postgres --fail-above), $limit, @more ], $status, [], [$message], $name);
}

gate('1s', 4, qr/nothing could be measured: no statement was checked.*hint: .*advise/s, 'a suite that never ran');
gate($_, 2, qr/--fail-above/, "$_ is no duration") for 'soon', '5 parsecs', '-1s', 'nan', '';

$node->safe_psql('postgres', 'CREATE TABLE drafts (LIKE notes INCLUDING ALL) WITH (fillfactor = 10)');
$node->safe_psql('postgres',
    'BEGIN; INSERT INTO drafts SELECT * FROM notes; ANALYZE drafts;' . (newest_notes() =~ s/notes/drafts/r . ';') x 3 . 'ROLLBACK');
gate('1ms', 4, qr/nothing could be measured: its rows were not committed/, 'a suite that rolls its rows back');
forget($node);

$node->safe_psql('postgres', join ';', map { newest_notes("1 AND id <> -$_") } 1 .. 30);
gate('4s', 3, qr/at stake/, 'calls whose constants never come back count too');
forget($node);

$node->safe_psql('postgres', (newest_notes() . ';') x 5);
gate('100ms', 3, qr/1 statement has more than 100.0 ms at stake.*queryid/s, 'a bad plan fails it, once the worker is done');
gate('0.1s', 3, qr/at stake/, '... also if it is not listed', '--changed');
gate('1min', 0, qr/\A\z/, 'a higher limit lets it pass');

$node->safe_psql('postgres', 'CREATE DATABASE other ENCODING SQL_ASCII TEMPLATE template0');
$node->safe_psql('other',    'CREATE EXTENSION pg_margin');
$node->command_checks_all([qw(pg_margin report -d other --fail-above 100ms)],
    4, [qr/Run it in database postgres\./], [qr/no statement was checked/], "another database's statements do not count");
$node->safe_psql('other', "CREATE TABLE t (a text PRIMARY KEY, b int UNIQUE); SET pg_margin.min_cost = 0; SET pg_margin.error_bound = 1;"
      . "SET pg_margin.mode = observe; SELECT * FROM t WHERE a > 'caf\xE9' AND b > 0");
$node->command_like([qw(pg_margin report -d other --json)], qr/caf\xEF\xBF\xBD/, 'a byte that is no UTF-8 does not stop a report');
$node->safe_psql('postgres', 'DROP DATABASE other');

# ---- The three answers ----

$node->safe_psql('postgres', 'SET pg_margin.mode = resolve;' . (newest_notes() . ';') x 8 . 'SELECT count(*) FROM notes WHERE body = $$x$$;' x 4);
worker_catches_up($node);
local $ENV{PGHOST} = $node->host;
local $ENV{PGPORT} = $node->port;
like((run_command([qw(pg_margin report -d postgres)]))[0],
    qr/^What it saved\n +[\d.]+ m?s net: .*^What to fix next.*^ +CREATE INDEX .*^What needs attention\n.*^1\. /ms,
    'the text opens with the answers');
my $report = decode_json((run_command([qw(pg_margin report -d postgres --json --limit 1)]))[0]);
for my $figure (qw(saved_ms lost_ms spent_ms net_ms worker_ms)) {
    my $parts = $report->{summary}{other_savings}{$figure} + $report->{statements}[0]{savings}{$figure};
    is(join(' ', map { sprintf '%.3f', $_ } $report->{summary}{savings}{$figure}, $parts),
        join(' ', (sprintf '%.3f', $node->safe_psql('postgres', "SELECT sum($figure) FROM pg_margin_savings")) x 2),
        "$figure is the sum of its parts, and the view's");
}

done_testing();
