# With on_violation = error for the whole server, its tools still work, and so does a standby.
use strict;
use warnings;

use Detour;
use Test::More;

my $node = start_detour_node('guest');
my $query = newest();

$node->safe_psql('postgres', <<"SQL");
CREATE TABLE labels (parcel int REFERENCES parcels);
INSERT INTO labels VALUES (1);
CREATE INDEX ON labels (parcel);
ALTER FUNCTION visit SET search_path = public;
CREATE MATERIALIZED VIEW latest AS $query;
CREATE FUNCTION on_ddl() RETURNS event_trigger LANGUAGE plpgsql
AS \$\$ BEGIN PERFORM FROM public.parcels WHERE id < 9; END \$\$;
CREATE EVENT TRIGGER on_ddl ON ddl_command_end WHEN TAG IN ('CREATE FUNCTION') EXECUTE FUNCTION on_ddl();
SQL
$node->append_conf('postgresql.conf',
    "pg_margin.mode = observe\npg_margin.min_cost = 0\npg_margin.on_violation = error");
$node->restart;
forget($node);

my $refusal = 'ERROR:  choice between two plans is undecided';
is(errors_of($node, "BEGIN; $query; ROLLBACK"), $refusal, 'a statement with a rival fails');
is(violation($node, 'query, calls'), "$query|1", '... and its record outlives the rollback');

is(errors_of($node, join "\n", map { "\\$_" } 'd', 'd+ parcels', 'd+ labels', 'df', 'dx+', 'dp', 'l+'),
    '', "psql's describing commands work");
is(errors_of($node, 'DROP EXTENSION pg_margin; CREATE EXTENSION pg_margin'),
    '', "so does what an extension's script sets off");

delete $ENV{PGAPPNAME};    # pg_dump is known by its name
my $dump = $node->basedir . '/dump';
$node->command_ok([ 'pg_dump', '--inserts', '-f', "$dump.sql", 'postgres' ], 'pg_dump works, also by SELECT');
$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], '... and by COPY');
$node->command_ok([ 'pg_restore', '--exit-on-error', '--clean', '-d', 'postgres', $dump ], 'pg_restore works');
$node->command_ok([ 'vacuumdb', '--analyze', 'postgres' ], 'vacuumdb works');
is(violation($node, 'count(*)'), 2, "only the restore's refresh is recorded");

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('guest_standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
is(errors_of($standby, $query), $refusal, 'a standby refuses too');
is(violation($standby, 'query, calls'), "$query|1", '... keeps the record');
like(learn($standby, $query, 'SET pg_margin.mode = resolve; SET pg_margin.on_violation = log;'),
    qr/F$/, '... and can settle it');

done_testing();
