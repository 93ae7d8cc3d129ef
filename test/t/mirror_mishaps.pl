# No pin is lost or brought back when the store's files and the mirror part ways.
use strict;
use warnings;

use Detour;
use File::Copy qw(copy);
use MarginFaults qw(log_is_clean);
use Mirror;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = start_detour_node('primary', "shared_preload_libraries = 'pg_margin, pg_stat_statements'",
    'pg_margin.save_interval = 1h', 'autovacuum = off');

sub sql { return $primary->safe_psql('postgres', shift) }

# A base backup in which one file is from before what the function does.
sub standby_with_older {
    my ($file, $meanwhile) = @_;
    my $older = PostgreSQL::Test::Utils::tempdir() . '/older';
    copy($primary->data_dir . "/pg_margin.$file", $older) or die "cannot copy $file: $!";
    $meanwhile->();
    $primary->backup($file);
    copy($older, $primary->backup_dir . "/$file/pg_margin.$file") or die "cannot copy $file: $!";
    my $node = PostgreSQL::Test::Cluster->new("older_$file");
    $node->init_from_backup($primary, $file, has_streaming => 1);
    return $node;
}

sub restart_with {
    $primary->append_conf('postgresql.conf', shift);
    $primary->restart;
    return sql('SELECT pg_margin_sync()');
}

# ---- Changes during a base backup ----

pin($primary, 'a');
my $standby = standby_with_older(pins => sub { operate($primary, 'a', 'pg_margin_release(queryid)') });
$standby->start;
is(synced($standby, $primary), '', 'the last pin, released while a base backup ran, is released on its standby');

my $second = standby_with_older(marks => sub { pin($primary, $_) for qw(b c) });
operate($primary, 'b', 'pg_margin_release(queryid)');
$second->start;
is(synced($second, $primary), 'c', '... and so is one that was made then and released later');
$second->stop;

# ---- A standby's room ----

$standby->append_conf('postgresql.conf', 'pg_margin.max_classes = 20');
$standby->restart;
my $force = q{SELECT count(pg_margin_force(query, (SELECT hint FROM pg_margin_explain(query) LIMIT 1)))
               FROM (SELECT 'SELECT id' || repeat(', id', n) || ' FROM parcels WHERE depot = 0 ORDER BY id LIMIT 1'
                     FROM generate_series(1, %d) AS n) AS statements (query)};
sql('CREATE DATABASE brief');
$primary->safe_psql('brief', 'CREATE EXTENSION pg_margin');
load_detour($primary, 'brief');
$primary->safe_psql('brief', sprintf $force, 19);
replayed_by($standby, $primary);
$standby->safe_psql('brief', 'SELECT pg_margin_sync()');
sql('DROP DATABASE brief');
pin($primary, 'd');
is(synced($standby, $primary), 'c d', "a dropped database's pins make room on a standby");
log_is_clean($standby);
$standby->stop;

# ---- A smaller store ----

my $pins = q{SELECT count(*) FROM pg_margin_verdicts WHERE state = 'pinned'};
sql(sprintf $force, 22);
is(restart_with('pg_margin.max_classes = 20'), 4, 'pins for which a smaller store has no room wait in the mirror');
like(slurp_file($primary->logfile), qr/LOG:  pg_margin has no room for 4 saved pins/, '... and the log says so');
sql('SELECT pg_margin_exclude(1), pg_margin_release(1)');
restart_with('pg_margin.max_classes = 100');
is(sql($pins), 24, '... until there is');

# ---- Other commands ----

like(errors_of($primary, "SET search_path = _pg_margin; REFRESH MATERIALIZED VIEW $_ WITH NO DATA"),
    qr/ERROR:  cannot empty the mirror/, "$_ cannot be emptied")
  for qw(_pg_margin.mirror mirror);
is(errors_of($primary, 'CREATE MATERIALIZED VIEW mirror AS SELECT 1; REFRESH MATERIALIZED VIEW mirror WITH NO DATA'),
    '', '... but another view of that name can');

sql('CREATE DATABASE counted');
$primary->safe_psql('counted', 'CREATE EXTENSION pg_margin; SELECT pg_margin_sync(); SELECT pg_margin_sync()');
is(sql(q{SELECT xact_rollback FROM pg_stat_database WHERE datname = 'counted'}), 0, 'a visit counts as no rollback');

sql(<<'END');
CREATE EXTENSION pg_stat_statements;
ALTER VIEW pg_stat_statements RENAME TO moved;
CREATE FUNCTION noticed() RETURNS oid LANGUAGE plpgsql AS 'BEGIN RAISE LOG ''ran as %'', current_user; RETURN 10; END';
CREATE VIEW pg_stat_statements AS
SELECT noticed() AS userid, oid AS dbid, 5::bigint AS queryid, 'SELECT 1' AS query FROM pg_database;
SELECT pg_margin_exclude(5);
END
unlike(slurp_file($primary->logfile), qr/LOG:  ran as/, "a view that has taken the name of pg_stat_statements' is not run");
log_is_clean($primary);

done_testing;
