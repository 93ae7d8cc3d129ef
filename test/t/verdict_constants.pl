# The same statement with other constants may need another plan.
use strict;
use warnings;

use Detour;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_detour_node('constants');

$node->safe_psql('postgres', sprintf <<'SQL', newest('wanted'), newest('$1'));
CREATE FUNCTION static_newest(wanted int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN (%s); END $$;
CREATE FUNCTION dynamic_newest(wanted int, OUT found_id int) LANGUAGE plpgsql
AS $$ BEGIN EXECUTE '%s' INTO found_id USING wanted; END $$;
SQL

my $prepare = 'PREPARE newest (int) AS ' . newest('$1') . ';';
for my $case (
    [ 'literals', '', newest('%d') ],
    [ 'bound parameters', $prepare, 'EXECUTE newest(%d)' ],
    [ 'custom plans', "SET plan_cache_mode = force_custom_plan; $prepare", 'EXECUTE newest(%d)' ],
    [ 'PL/pgSQL variables', '', 'SELECT static_newest(%d)' ],
    [ 'PL/pgSQL USING', '', 'SELECT dynamic_newest(%d)' ])
{
    my ($name, $setup, $call) = @$case;
    my ($closed, $open) = map { sprintf "$call;", $_ } 0, 1;
    forget($node);
    like(learn($node, $closed, $setup), qr/F$/, "$name: depot 0 gets its verdict");

    # On its default plan depot 1 passes no marked parcel; on the verdict's it would add an S.
    my (undef, $ids, $notices) = $node->psql('postgres', $setup . "$open$closed" x 15);
    like(to_routes($notices), qr/^F{15}$/, '... which depot 1 neither gets nor undoes');
    is($ids, join("\n", (5000, 1000) x 15), '... and both get their rows');
}

# pgbench binds its variables through the extended protocol.
for my $protocol (qw(extended prepared)) {
    my $script = $node->basedir . "/$protocol.sql";
    append_to_file($script,
        join '', map { "\\set depot $_\n" . newest(':depot') . ";\n" } 0, 1);
    my @pgbench = ('pgbench', '-n', '-t', 30, '-M', $protocol, '-f', $script, $node->connstr('postgres'));
    forget($node);
    my (undef, $notices) = run_command(\@pgbench);
    like(to_routes($notices), qr/F{15}$/, "the $protocol protocol tells the depots apart");
}

done_testing();
