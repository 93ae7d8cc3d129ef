# pg_margin.enabled = off and a reload put every connection on stock's plans, and lose nothing.
use strict;
use warnings;

use Detour;
use Operator qw(drain);
use PostgreSQL::Test::Utils;
use Test::More;

my $node  = start_detour_node('off_switch', 'pg_margin.mode = observe');
my $query = newest();

sub sql { return $node->safe_psql('postgres', shift) }

# Turns the switch from inside a script, and waits until that connection has seen the reload.
sub turn {
    my $value = shift;
    my $conninfo = $node->connstr('postgres');
    return <<"SQL";
\\! psql -XAtq -d "$conninfo" -c 'ALTER SYSTEM SET pg_margin.enabled = $value' -c 'SELECT pg_reload_conf()' >/dev/null
\\! until [ "\$(psql -XAt -d "$conninfo" -c 'SHOW pg_margin.enabled')" = $value ]; do sleep 0.05; done
SQL
}

sql(<<"SQL");
CREATE ROLE shop LOGIN;
ALTER ROLE shop SET pg_margin.mode = resolve;
CREATE FUNCTION newest_of(wanted int) RETURNS int LANGUAGE plpgsql SET pg_margin.mode = resolve
AS \$\$ DECLARE found int; BEGIN @{[ newest('wanted') =~ s/ FROM/ INTO found FROM/r ]}; RETURN found; END \$\$;
SQL

my %ways = (
    'a plain statement'    => [ '',                                       $query ],
    'a cached plan'        => [ 'PREPARE fixed AS ' . newest('0 + 0'),    'EXECUTE fixed' ],
    'a generic plan'       => [ 'PREPARE open AS ' . newest('$1 + 0 + 0'), 'EXECUTE open (0)' ],
    'a PL/pgSQL statement' => [ '',                                       'SELECT newest_of(0)' ]);
my @names   = sort keys %ways;
my $prepare = join '', map { "$ways{$_}[0];\n" } @names;
my $each    = join '', map { "$ways{$_}[1];\n" } @names;
my $fast    = 'F' x @names;
my $slow    = 'S' x @names;
my @as_shop = (extra_params => [ '-U', 'shop' ]);

my $routes = routes($node,
    $prepare . $each x 12 . "BEGIN;\n" . turn('off') . $each . "SET pg_margin.mode = resolve;\n$each" . turn('on') . $each,
    @as_shop);
is(substr($routes, -4 * @names), "$fast$slow$slow$fast", 'one connection follows the switch both ways: ' . join ', ', @names);

my $verdicts = verdict($node, 'count(*), sum(calls)');
sql(turn('off'));
is(sql('SET pg_margin.mode = resolve; SELECT enabled, active, mode FROM pg_margin_status'), 'f|f|resolve', 'the status says so');
is(routes($node, "SET pg_margin.on_violation = error; $prepare" . $each x 3, @as_shop), $slow x 3,
    "a new connection gets stock's plans, whatever its role has set");
is(verdict($node, 'count(*), sum(calls)'), $verdicts, 'what was learned stays as it was');
like(errors_of($node, 'SET pg_margin.enabled = on'), qr/cannot be changed now/, 'no session can override it');

is(routes($node, $prepare . $each . turn('on') . $each, @as_shop), "$slow$fast", 'plans that were cached while it was off are steered again');
is(status($node, 'enabled, active'), 't|t', 'the status says that too');
is(sql("SELECT string_agg(event, ' ') FROM pg_margin_events WHERE queryid IS NULL"), 'disabled enabled disabled enabled',
    'each turn is one event');
is(scalar(() = slurp_file($node->logfile) =~ /pg_margin event=(dis|en)abled/g), 4, '... and one log entry');

# With no statistics, the foreign key's check takes an index that has only part of the key.
sql(<<'SQL');
CREATE TABLE boxes (site int, hall text, label text, row_ int, owner int, PRIMARY KEY (site, hall, label, row_));
CREATE INDEX boxes_owner ON boxes (site, hall, owner);
CREATE TABLE moves (site int, hall text, label text, row_ int, FOREIGN KEY (site, hall, label, row_) REFERENCES boxes);
INSERT INTO boxes SELECT 1, 'north', lpad(g::text, 20, '0'), 1, g FROM generate_series(1, 20000) AS g;
SQL
my $move  = "INSERT INTO moves VALUES (1, 'north', lpad('20000', 20, '0'), 1);\n";
my $scans = "SELECT pg_stat_get_xact_numscans('boxes_owner'::regclass);\n";
my @scans = split /\n/,
  sql('SET pg_margin.mode = resolve; BEGIN;' . $move x 20 . $scans . join '', map { "$_$move$scans" } '', turn('off'), turn('on'));
is(join(' ', map { $scans[$_] - $scans[ $_ - 1 ] } 1 .. 3), '0 1 0', "a foreign key's plan follows it both ways");

# The second job waits behind one that stalls.
my $background = 'SET pg_margin.mode = resolve; SET pg_margin.trial_runner = background;';
forget($node);
routes($node, $background . action(goal_in_trial => STALL) . (newest('0 AND id > 0') . ';') x 2);
wait_for_sleep($node);
routes($node, $background . "$query;" x 2);
is(status($node, 'queued'), 2, 'the worker has a job waiting');
sql(turn('off') . "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'pg_margin worker'");
drain($node);
is(verdict($node, 'count(*)'), 0, '... which it does not race once it is off');
sql(turn('on'));
routes($node, $background . "$query;" x 2);
drain($node);
is(verdict($node, 'count(*)'), 1, '... but does when it is on again');

done_testing();
