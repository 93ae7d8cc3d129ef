# By default a statement's constants stay in shared memory, and only a role with the right sees them.
use strict;
use warnings;

use Detour;
use File::Find qw(find);
use Mirror qw(controls dump_of kill_9 restore);
use Operator qw(queryid_of);
use PostgreSQL::Test::Utils;
use Test::More;

my $node   = start_detour_node('private', 'pg_margin.log_interval = 0', 'restart_after_crash = on', 'log_min_error_statement = panic');
my $secret = qr/hunter|8675309/;

sub sql { return $node->safe_psql('postgres', shift) }

sql('CREATE ROLE tenant; CREATE ROLE monitor IN ROLE pg_monitor; GRANT SELECT ON ALL TABLES IN SCHEMA public TO tenant');

my $AS_TENANT = "SET ROLE tenant; SET app.token = 'hunter_token';";
my $literal   = newest("0 AND /* hunter_comment */ note <> 'hunter_literal' AND id < 8675309");
my $prepare   = 'PREPARE q (text) AS ' . newest('0 AND note <> $1') . ';';
my $observed  = newest("0 AND 'hunter_observed' <> note");
my $excluded  = newest("0 AND 'hunter_excluded' > note");
my $forced    = newest("0 AND 'hunter_forced' < note || 'z'");

learn($node, $literal, $AS_TENANT);
learn($node, "EXECUTE q ('hunter_parameter')", $AS_TENANT . $prepare);
learn($node, $_, $AS_TENANT . 'SET pg_margin.mode = observe;') for $observed, $excluded;
sql('SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts; SELECT pg_margin_exclude(' . queryid_of($node, $excluded) . ')');
sql("$AS_TENANT SELECT pg_margin_force(\$q\$$forced\$q\$, 'IndexScan(parcels parcels_depot)')");

my @unusual = (
    'SELECT id / 10, count(*) FROM parcels WHERE depot < 50 GROUP BY id / 10, 1 + id ORDER BY 1, 2 LIMIT 2',
    q{SELECT to_jsonb(parcels) ->> 'hunter_name' FROM parcels WHERE depot = 5 ORDER BY to_jsonb(parcels) ->> 'hunter_rank'},
    q{SELECT FROM parcels WHERE depot = -(-8675309) AND md5(note)::uuid <> uuid '86753090000000000000000000000000'});
for my $query (@unusual) {
    sql("SET pg_margin.mode = observe; SET pg_margin.min_cost = 0; $query");
    sql('SELECT pg_margin_reject(' . queryid_of($node, $query) . ')');
}
my $CONTROLS = 'exclude reject reject reject';

sub shown_to {
    my $role  = shift;
    my @views = split /\n/, sql(q{SELECT relname FROM pg_class WHERE relname LIKE 'pg\_margin\_%' AND relkind = 'v'});
    my (undef, $out, $err) = $node->psql('postgres', "SET ROLE $role;" . join('', map {"TABLE $_;"} @views)
          . 'SELECT * FROM pg_margin_variants(); SELECT pg_margin_export(); SELECT * FROM pg_margin_review()', on_error_stop => 0);
    return $out . $err;
}

sub files_with_secret {
    my @files;
    find(sub { push @files, $File::Find::name if -f && slurp_file($_) =~ /hunter_|8675309/ }, $node->data_dir);
    return join ' ', @files;
}

sub steered {
    my $setup = shift . "$AS_TENANT SET pg_margin.trial_budget = 0;";
    return join '', map { routes($node, $setup . $_) } $literal, "$prepare EXECUTE q ('hunter_parameter')", $forced;
}

like(shown_to('NONE'), qr/$_/, "a superuser sees $_") for qw(8675309 hunter_literal hunter_parameter hunter_token);
is(sql('SELECT DISTINCT outcome FROM pg_margin_review(' . queryid_of($node, $observed) . ')'), 'measured', 'a review uses them');
for my $role (qw(tenant monitor)) {
    like(shown_to($role), qr/note <> \? AND id < \?/, "$role sees the statements");
    unlike(shown_to($role), $secret, '... and no constant');
}
like(errors_of($node, 'SET ROLE tenant; SET pg_margin.show_constants = on'), qr/permission denied/, 'a role cannot take the right');
sql('GRANT SET ON PARAMETER pg_margin.show_constants TO monitor');
like(shown_to('monitor'), qr/hunter_parameter/, '... but can be granted it');

sql('SELECT pg_margin_sync(); CHECKPOINT; CREATE DATABASE restored');
my $dump = dump_of($node);
unlike((run_command([ 'pg_restore', '-f', '-', $dump ]))[0], $secret, 'a dump has none');
restore($node, 'restored', $dump);
$node->safe_psql('restored', 'ANALYZE; SELECT pg_margin_sync()');
is(steered("\\connect restored\n") . controls($node, 'restored'), "FFF$CONTROLS", '... and brings the pins and the controls');

sql('ALTER ROLE tenant LOGIN');
my ($own) = run_command([ 'pg_restore', '-f', '-', dump_of($node, '-U', 'tenant') ]);
is(join(' ', sort map { /WARNING/ ? 'said' : 'kept' } $own =~ /^pin\t.*/mg), 'kept said said',
    "a role's dump has its pin for any constants, and says that it lacks those whose hash would tell");

kill_9($node);
is(steered('') . controls($node), "FFF$CONTROLS", 'they come through a crash');
$node->restart;
is(steered('') . controls($node), "FFF$CONTROLS", '... and a restart');

$node->stop;
is(files_with_secret(), '', 'no file has one, the WAL included');
unlike(slurp_file($node->logfile), $secret, 'nor has the log');

done_testing;
