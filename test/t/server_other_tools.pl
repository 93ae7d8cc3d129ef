# Publications, dumps, an owner's chores and the server's log are as they would be without us.
use strict;
use warnings;

use Detour;
use Mirror;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_detour_node('tools', 'wal_level = logical');

sub sql { return $node->safe_psql('postgres', shift) }


sub complaints_of {
    my @command = @_;
    my (undef, $messages) = run_command(\@command);
    return $messages;
}

# ---- Publications ----

sql(q{CREATE PUBLICATION everything FOR ALL TABLES; SELECT pg_create_logical_replication_slot('changes', 'pgoutput')});
my $OURS = q{SELECT count(*) FROM pg_publication_tables WHERE schemaname <> 'public'};
is(sql($OURS), 0, 'a publication of all tables has none of ours');
sql(q{DROP EXTENSION pg_margin; CREATE EXTENSION pg_margin VERSION '1.2'});
is(sql("$OURS; ALTER EXTENSION pg_margin UPDATE; $OURS"), "1\n0", '... and the update takes ours out');

pin($node, 'a');
sql('SELECT pg_margin_sync()');
is(sql(q{SELECT count(*) FROM pg_logical_slot_get_binary_changes('changes', NULL, NULL, 'proto_version', '1',
                                                                 'publication_names', 'everything')}),
    0, 'a pin sends nothing to a subscriber');
sql(q{DROP PUBLICATION everything; SELECT pg_drop_replication_slot('changes')});

# ---- Dumps ----

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
replayed_by($standby, $node);
for my $options ([], ['--inserts'], ['--no-unlogged-table-data']) {
    sql('DROP DATABASE IF EXISTS restored; CREATE DATABASE restored');
    restore($node, 'restored', dump_of($standby, @{$options}));
    $node->safe_psql('restored', 'ANALYZE; SELECT pg_margin_sync()');
    is(steered($node, "\\connect restored\n", 'a'), 'a', "a standby's dump has the pins (@{$options})");
}
$standby->stop;

my $dump = dump_of($node);
restore($node, 'restored', $dump, '--data-only', '--schema=_pg_margin') for 1, 2;
is($node->safe_psql('restored', 'SELECT FROM pg_margin_sync(); SELECT count(*) FROM pg_margin_mirror') + 0, 1, 'restoring twice adds nothing');

# ---- A database's owner ----

sql('CREATE ROLE owner LOGIN; CREATE DATABASE shop OWNER owner');
$node->safe_psql('shop', <<'END');
CREATE EXTENSION pg_margin;
SET ROLE owner;
CREATE TABLE goods AS SELECT g AS id, g % 100 AS kind FROM generate_series(1, 5000) g;
CREATE INDEX goods_kind ON goods (kind);
CREATE MATERIALIZED VIEW kinds AS SELECT DISTINCT kind FROM goods;
END
my @as_owner = ('-d', $node->connstr('shop') . ' user=owner');
my $file     = PostgreSQL::Test::Utils::tempdir() . '/shop';

is(complaints_of('pg_dump', @as_owner, '-Fc', '-f', $file), '', "an owner's dump is quiet");
$node->safe_psql('shop', q{SET ROLE owner; SELECT pg_margin_force('SELECT * FROM goods WHERE kind = 5', 'SeqScan(goods)');
                           RESET ROLE; SELECT pg_margin_sync()});
is(complaints_of('pg_dump', @as_owner, '-Fc', '-f', $file), '', '... also with a pin of its own');
sql('CREATE DATABASE moved');
restore($node, 'moved', $file);
like($node->safe_psql('moved', q{SELECT pg_margin_sync(); SET ROLE owner; ANALYZE goods; EXPLAIN SELECT * FROM goods WHERE kind = 5}),
    qr/Seq Scan/, '... which it has');
is(complaints_of('pg_restore', @as_owner, '--data-only', '--disable-triggers', '--single-transaction', $file),
    '', 'the owner can restore the data with --disable-triggers');

my %chores = (
    'refresh every materialized view' => q{SELECT format('REFRESH MATERIALIZED VIEW %I.%I', schemaname, matviewname) FROM pg_matviews \gexec},
    'truncate every table'            => q{SELECT format('TRUNCATE %I.%I', schemaname, tablename) FROM pg_tables
                                           WHERE schemaname NOT IN ('pg_catalog', 'information_schema') \gexec},
    'empty and reindex every table'   => q{SELECT format('DELETE FROM %I.%I', schemaname, relname), format('REINDEX TABLE %I.%I', schemaname, relname)
                                           FROM pg_stat_user_tables JOIN pg_class USING (relname) WHERE relkind = 'r' \gexec},
    'analyze and vacuum'              => 'ANALYZE; VACUUM');
for my $name (sort keys %chores) {
    my (undef, undef, $messages) = $node->psql('shop', "SET ROLE owner; $chores{$name}");
    is(join("\n", grep { !/WARNING:.*"pg_(?!margin)/ } split /\n/, $messages), '', "... and $name");
}
is($node->safe_psql('shop', 'SELECT count(*) FROM pg_margin_mirror'), 1, 'the pin has outlasted them');

# ---- The log ----

sql(<<'END');
CREATE TABLE wide AS SELECT g AS id, g % 1000 AS kind FROM generate_series(1, 400000) g;
CREATE INDEX ON wide (id);
ANALYZE wide;
END
my $offset = -s $node->logfile;
like(sql(<<'END'), qr/^t$/m, 'parallel trials are cut off');
SET pg_margin.debug_page_time = 0; SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0; SET pg_margin.trial_budget = 30;
SELECT bool_or(cut_off AND outline ~ 'Gather')
FROM generate_series(1, 5) turn, pg_margin_measure('SELECT count(*) FROM wide WHERE md5(md5(id::text)) > ''f'' AND id > ' || turn, 0);
END
unlike(slurp_file($node->logfile, $offset), qr/FATAL|ERROR|exit code 1/, '... and their workers leave no line in the log');

done_testing;
