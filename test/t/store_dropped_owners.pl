# Nothing is kept of a database or a role that has been dropped.
use strict;
use warnings;

use Detour;
use List::Util qw(uniq);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_detour_node('primary');
my $pin = 'SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts
           WHERE userid = current_user::regrole AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());';

sub sql { return $node->safe_psql('postgres', shift) }

# A pin and a control, from a statement that carries the name.
sub leave_traces {
    my ($server, $name, $setup) = @_;
    learn($server, newest() =~ s/id/id AS "of $name"/r, $setup);
    return $server->safe_psql('postgres', "$setup $pin SELECT pg_margin_exclude(1)");
}

sub create_database {
    my $name = shift;
    sql("CREATE DATABASE $name");
    $node->safe_psql($name, 'CREATE EXTENSION pg_margin');
    return load_detour($node, $name);
}

sub names_in { return join ' ', uniq sort { $a cmp $b } $_[0] =~ /"of (\w+)"/g }

sub pin_file { return slurp_file($_[0]->data_dir . '/pg_margin.pins') }

sub traces {
    my $server = shift;
    return names_in(verdict($server, 'query')) . ', '
      . $server->safe_psql('postgres', 'SELECT count(*) FROM pg_margin_controls');
}

leave_traces($node, 'postgres', '');
my $classes = status($node, 'classes');
create_database('shop');
leave_traces($node, 'shop', "\\connect shop\n");
my $shop = sql(q{SELECT oid FROM pg_database WHERE datname = 'shop'});

like(errors_of($node, 'SET ROLE pg_monitor; DROP DATABASE shop'), qr/must be owner/, 'a DROP DATABASE that fails');
is(traces($node), 'postgres shop, 2', '... changes nothing');
is(errors_of($node, 'DROP DATABASE shop'), '', 'one that succeeds');
is(names_in(pin_file($node)), 'postgres', '... takes its pins and texts out of the pin file');
$node->stop;
my $saved = slurp_file($node->data_dir . '/pg_stat/pg_margin.stat');
ok(index($saved . pin_file($node), pack 'CV', 0x14, $shop) < 0, '... and leaves no record of any kind with its oid');
$node->start;
is(traces($node), 'postgres, 1', "... but spares another database's");
is(status($node, 'classes'), $classes, '... classes too');

sql('CREATE ROLE clerk');
leave_traces($node, 'clerk', 'SET ROLE clerk;');
sql('BEGIN; DROP ROLE clerk; SELECT FROM pg_margin_verdicts; ROLLBACK');
is(traces($node), 'clerk postgres, 2', 'a DROP ROLE that is rolled back changes nothing');
sql('DROP ROLE clerk');
is(traces($node), 'postgres, 1', "a dropped role's records go when a view is read");
is(names_in(pin_file($node)), 'postgres', '... also from the pin file');

sql('CREATE ROLE caller; CREATE FUNCTION lends() RETURNS int SECURITY DEFINER LANGUAGE plpgsql AS $$ BEGIN RETURN ('
      . (newest() =~ s/id/id AS "of caller"/r) . '); END $$');
learn($node, 'SELECT lends()', 'SET ROLE caller;');
sql($pin);
is(traces($node), 'caller postgres, 1', "a definer's statement has a pin for its caller");
sql('DROP ROLE caller');
is(traces($node), 'postgres, 1', '... which goes with that role');

my $session = $node->background_psql('postgres');
$session->query_safe('BEGIN; CREATE ROLE newcomer; SET ROLE newcomer; SELECT pg_margin_exclude(1)');
is(traces($node), 'postgres, 2', 'a role that is still being created is not taken for a dropped one');
$session->query_safe('ROLLBACK');
$session->quit;
is(traces($node), 'postgres, 1', '... until that is rolled back');

create_database('depot');
$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
leave_traces($standby, 'depot', "\\connect depot\n");
is(traces($standby), 'depot postgres, 2', 'a standby has pins of its own');
sql('DROP DATABASE depot');
$node->wait_for_catchup($standby);
is(traces($standby), 'postgres, 1', '... which go after the primary drops their database');
is(names_in(pin_file($standby)), 'postgres', '... also from its pin file');

done_testing();
