# Every version that can be installed updates to the default version, and is then the same as a
# fresh installation of it.
use strict;
use warnings;

use JSON::PP qw(decode_json);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->append_conf('postgresql.conf', "shared_preload_libraries = 'pg_margin'");
$node->start;

# Each member of the extension with its definition and privileges.
sub catalog_of {
    my ($database) = @_;
    return $node->safe_psql(
        $database, q{
        SELECT pg_describe_object(d.classid, d.objid, 0) AS member,
               pg_get_functiondef(p.oid), p.proacl, pg_get_viewdef(c.oid), c.relacl, c.reloptions,
               c.relpersistence, c.relreplident, n.nspacl, e.extconfig::regclass[], e.extcondition,
               (SELECT string_agg(pg_get_triggerdef(oid) || tgenabled::text, ', ') FROM pg_trigger WHERE tgrelid = c.oid),
               (SELECT string_agg(pg_get_constraintdef(oid), ', ') FROM pg_constraint WHERE conrelid = c.oid),
               (SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
                FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
               (SELECT string_agg(description, ', ' ORDER BY objsubid)
                FROM pg_description WHERE (classoid, objoid) = (d.classid, d.objid))
        FROM pg_depend AS d
        JOIN pg_extension AS e ON (d.refclassid, d.refobjid) = (e.tableoid, e.oid)
        LEFT JOIN pg_proc AS p ON (d.classid, d.objid) = (p.tableoid, p.oid)
        LEFT JOIN pg_class AS c ON (d.classid, d.objid) = (c.tableoid, c.oid)
        LEFT JOIN pg_namespace AS n ON (d.classid, d.objid) = (n.tableoid, n.oid)
        WHERE e.extname = 'pg_margin' AND d.deptype = 'e'
        ORDER BY member});
}

$node->safe_psql('postgres', 'CREATE EXTENSION pg_margin');
my $installed_version = "SELECT extversion FROM pg_extension WHERE extname = 'pg_margin'";
my $default_version   = $node->safe_psql('postgres', $installed_version);
my $fresh_catalog     = catalog_of('postgres');
like($fresh_catalog, qr/^view pg_margin_violations\|/m, 'the catalog lists the members');

# Taken from the scripts' names, so that a version which nothing can install is noticed too.
my %versions = map { $_ => 1 } map { /--([^-]+?)(?=--|\.sql$)/g } glob 'sql/pg_margin--*.sql';
is_deeply([ grep { !/--.*--/ } glob 'sql/pg_margin--*.sql' ],
    ["sql/pg_margin--$default_version.sql"], 'only the default version has an install script');
unlike($fresh_catalog, qr/^function \w+_\d+_\d+\(/m, 'no function has a version in its name');

for my $version (sort keys %versions) {
    my $database = "from_$version";
    $node->safe_psql('postgres', qq{CREATE DATABASE "$database"});
    $node->safe_psql($database,
        "CREATE EXTENSION pg_margin VERSION '$version'; ALTER EXTENSION pg_margin UPDATE");
    is($node->safe_psql($database, $installed_version),
        $default_version, "$version updates to the default version");
    is(catalog_of($database), $fresh_catalog, "$version, updated, equals a fresh installation");
}

# ---- Before and after the update ----

my $defaults = 'ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO clerk;'
  . 'ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO clerk;'
  . 'ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC;';
my $changes = 'REVOKE SELECT ON pg_margin_verdicts FROM PUBLIC; GRANT SELECT ON pg_margin_verdicts TO pg_monitor;'
  . 'GRANT EXECUTE ON FUNCTION pg_margin_variants, pg_margin_status TO pg_monitor;';
my @relations = map { "pg_margin_$_" } qw(violations decisions buckets verdicts status controls variants() status());
my $own_views = join '', map { "CREATE VIEW own_$_ AS SELECT * FROM $relations[$_];" } keys @relations;
my %still_fit = ('1.0' => 'controls', '1.1' => 'controls', '1.2' => 'verdicts status controls');

$node->safe_psql('postgres', "CREATE ROLE clerk; DROP EXTENSION pg_margin; $defaults CREATE EXTENSION pg_margin; $changes");
for my $version (sort keys %still_fit) {
    my $database = "from_$version";
    $node->safe_psql($database,
        "DROP EXTENSION pg_margin; $defaults CREATE EXTENSION pg_margin VERSION '$version'; $changes $own_views");
    my @readable = grep {
        my ($failed, undef, $error) = $node->psql($database, "SELECT * FROM $_");
        die $error if $failed && $error !~ /HINT:  Run ALTER EXTENSION pg_margin UPDATE/;
        !$failed;
    } @relations;
    is("@readable" =~ s/pg_margin_//gr, $still_fit{$version}, "$version: views with other columns ask for the update");
    $node->command_ok([ 'pg_dump', '-d', $node->connstr($database) ], '... and pg_dump works');

    $node->safe_psql($database, 'ALTER EXTENSION pg_margin UPDATE');
    is(catalog_of($database), catalog_of('postgres'), '... the update keeps grants, also under default privileges');
    is($node->safe_psql($database, join '', map { "SELECT count(o) FROM own_$_ AS o;" } keys @relations),
        join("\n", 0, 0, 7, 0, 1, 0, 0, 1), "... and users' views");
    my ($dump) = run_command([ 'pg_dump', '-d', $node->connstr($database) ]);
    like($dump, qr/^GRANT ALL ON FUNCTION public.pg_margin_variants\(.* TO pg_monitor;/m, '... and a dump has the grants');
}

my $release = $node->safe_psql('postgres', 'SELECT version FROM pg_margin_status');
my $meta    = decode_json(slurp_file('META.json'));
like($release, qr/^\Q$default_version\E\.\d+$/, "the library is a release of $default_version");
is_deeply([ $meta->{version}, $meta->{provides}{pg_margin}{version} ],
    [ $release, $release ], 'META.json names that release');
like(slurp_file('debian/changelog'), qr/\Apg-margin \(\Q$release\E\)/, 'so does the Debian package');

done_testing();
