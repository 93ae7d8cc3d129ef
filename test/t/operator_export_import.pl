# Verdicts move from one cluster to another that shares only the names of its objects.
use strict;
use warnings;

use MarginTest;
use Operator;
use Test::More;

my $staging    = start_node('staging');
my $production = start_node('production', 'work_mem = 9MB');
$production->safe_psql('postgres', 'CREATE ROLE other; CREATE TABLE takes_oids (id serial PRIMARY KEY, name text)');

my $odd = '"Odd ""schema"""';
for my $node ($staging, $production) {
    load_trap($node);
    $node->safe_psql('postgres', <<"END");
CREATE ROLE "The app";
CREATE SCHEMA $odd AUTHORIZATION "The app";
SET search_path = $odd;
CREATE TABLE "Parted.scans" (LIKE public.scans) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF "Parted.scans" FOR VALUES FROM (0) TO (50000);
CREATE TABLE high PARTITION OF "Parted.scans" DEFAULT;
INSERT INTO "Parted.scans" TABLE public.scans;
ALTER TABLE "Parted.scans" ADD CONSTRAINT "Parted.pkey" PRIMARY KEY (id);
CREATE INDEX "Parted.depot_id" ON "Parted.scans" (depot, id);
ALTER TABLE "Parted.scans" ALTER COLUMN id SET STATISTICS 500;
VACUUM ANALYZE "Parted.scans";
GRANT SELECT ON public.scans, "Parted.scans" TO "The app", PUBLIC;
END
}
isnt $staging->safe_psql('postgres', q{SELECT 'scans'::regclass::oid}),
  $production->safe_psql('postgres', q{SELECT 'scans'::regclass::oid}), 'the clusters have different OIDs';

my $app   = 'SET ROLE "The app";';
my %cases = (
    literal  => [ trap_query(),    $app ],
    prepared => [ 'EXECUTE q (0)', "$app PREPARE q AS " . trap_query('$1') . ';' ],
    subquery => [ 'SELECT max(id) FROM scans AS "An alias" WHERE depot = 0 AND note <> \'it\'\'s "é" \\\'', $app ],
    partitioned => [ trap_query() =~ s/scans/"Parted.scans"/r, "$app SET search_path = $odd; SET enable_hashjoin = off;" ]);
my @names = sort keys %cases;
flag_and_review($staging, @{ $cases{$_} }) for @names;

sub export_from {
    my ($node, $setup, $argument) = @_;
    return $node->safe_psql('postgres', ($setup // '') . 'SELECT pg_margin_export(' . ($argument // '') . ')');
}

sub import_after {
    my ($setup, $document, $role) = @_;
    return $production->safe_psql('postgres', "SELECT FROM pg_margin_reset(); $setup;"
          . "SELECT coalesce(reason, imported::text) FROM pg_margin_import(\$json\$$document\$json\$, @{[ $role // 'NULL' ]})")
      =~ s/^\n//r;
}

sub winners {
    return join ' ', grep { gets_winner($production, $cases{$_}[0], RESOLVE . $cases{$_}[1]) } @names;
}

my $all = export_from($staging);
my $id  = queryid_of($staging, trap_query());
my $one = export_from($staging, '', $id);
like $all, qr/"pg_margin": 1\b/, 'an export has a version';
like export_from($staging, 'CREATE ROLE outsider; SET ROLE outsider;'), qr/"verdicts": \[\]/, 'and nothing of other roles';

is winners(), '', 'production starts with the slow plans';
is import_after('', $all), join("\n", ('true') x @names), 'every verdict is imported';
is winners(), "@names", 'and gives the fast plan on the first execution';
is $production->safe_psql('postgres', 'SELECT trials FROM pg_margin_status'), 0, 'with no trial';
is $production->safe_psql('postgres', 'SELECT DISTINCT userid::regrole, state, reason FROM pg_margin_verdicts'),
  '"The app"|probation|it was imported', 'it is the same role\'s, on probation';
is export_from($production), $all, 'exported again, the document is the same';

is import_after('', $one), 'true', 'one statement can be exported alone';
is winners(), 'literal', 'and brings no other';
is import_after('', $one, q{'other'}), 'true', 'it can be imported for another role';
ok gets_winner($production, trap_query(), RESOLVE . 'SET ROLE other;') && winners() eq '', 'which alone gets it';

import_after(q{SET work_mem = '1GB'; SET random_page_cost = 3}, $one);
is winners(), 'literal', 'the settings of the session that imports do not matter';

my @changes = (
    [ 'ALTER TABLE scans RENAME TO gone',         qr/relation "scans" does not exist/ ],
    [ 'ALTER TABLE scans DROP COLUMN note',       qr/column "note" does not exist/ ],
    [ 'DROP INDEX scans_depot_id',                qr/its plan cannot be made here/ ],
    [ 'ALTER TABLE scans DROP CONSTRAINT scans_pkey', qr/does not exist|picks it unaided/ ],
    [ 'ALTER ROLE "The app" RENAME TO gone',      qr/role "The app" does not exist/ ],
    [ 'REVOKE ALL ON scans FROM "The app", PUBLIC', qr/permission denied for table scans/ ]);
for (@changes) {
    my ($change, $reason) = @$_;
    like import_after("BEGIN; $change", $one), $reason, "after $change, the entry is skipped with a reason";
    is $production->safe_psql('postgres', q{SELECT count(*) FROM pg_margin_verdicts}), 0, 'and leaves no verdict';
}
like import_after("BEGIN; DROP SCHEMA $odd CASCADE; SET client_min_messages = error", $all), qr/^(?=.*does not exist)(?=(.*true){3})/s,
  'the other entries are imported all the same';

my $here = queryid_of($production, trap_query());
like import_after("SELECT FROM pg_margin_exclude($here)", $one), qr/excluded here/, 'an import does not override an exclusion';
$production->safe_psql('postgres', "SELECT pg_margin_release($here)");

my $call = "SELECT imported, reason FROM pg_margin_import(\$json\$$one\$json\$)";
like error_of($production, "$app $call"), qr/42501/, 'import is privileged';
$production->safe_psql('postgres', 'GRANT EXECUTE ON FUNCTION pg_margin_import TO other, "The app"');
like $production->safe_psql('postgres', "SET ROLE other; $call"), qr/^f\|permission denied to act as/,
  'a role that is granted it cannot import for another';
is $production->safe_psql('postgres', "$app $call"), 't|', 'but can for itself';

$staging->safe_psql('postgres', "SELECT pg_margin_pin($id, any_constants => true)");
import_after('', export_from($staging, '', $id));
crash($production);
ok gets_winner($production, trap_query() =~ s/LIMIT 5/LIMIT 6/r, RESOLVE . $app), 'a pin for any constants arrives as one, and survives a crash';
like import_after('', $one), qr/pinned/, 'a later import does not replace it';

$staging->safe_psql('postgres', "SELECT pg_margin_reject($id)");
like export_from($staging, '', $id), qr/"verdicts": \[\]/, 'a rejected verdict is not exported';

done_testing;
