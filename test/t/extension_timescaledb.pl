# A hypertable's chunks count as one table, whichever extension's planner hook comes first.
use strict;
use warnings;

use Test::More;
use Traffic;

my $node = start_traffic_node('timescale');

sub sql { return $node->safe_psql('postgres', shift) }

plan skip_all => 'TimescaleDB is not installed' unless sql(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'timescaledb'});
$node->append_conf('postgresql.conf',
    "shared_preload_libraries = 'timescaledb, pg_stat_statements, pg_margin'\ntimescaledb.max_background_workers = 0");
$node->restart;
sql('CREATE EXTENSION timescaledb');

# Sensors 1 to 10 send the first rows of each chunk. Four rows have each time.
sql(<<'END');
CREATE TABLE readings (at int NOT NULL, sensor int NOT NULL, id int NOT NULL) WITH (fillfactor = 10);
SELECT create_hypertable('readings', by_range('at', 10000));
CREATE INDEX readings_sensor ON readings (sensor);
INSERT INTO readings
SELECT g / 4, CASE WHEN g % 40000 < 10000 THEN 1 + g % 10 ELSE 11 END, g FROM generate_series(0, 79999) AS g
ORDER BY 2, hashint4(g);
VACUUM ANALYZE readings;
END

my $newest = 'SELECT at, id FROM readings WHERE sensor = 3 ORDER BY at DESC LIMIT 5';
like sql("SET pg_margin.mode = off; EXPLAIN $newest"), qr/ChunkAppend.*readings_at_idx/s, 'stock walks the time index under ChunkAppend';

my ($stock) = on_stock($node, '', $newest);
my @calls = calls($node, '', ($newest) x 3);
is answers(@calls), answers(($stock) x 3), "the rows are stock's";
is rescued(@calls), '100',                 'the first call is rescued';
cmp_ok $calls[2]{pages}, '<', $stock->{pages} / 5, 'the third takes a fifth of the pages';
like sql('SELECT difference FROM pg_margin_verdicts'), qr/readings_sensor instead of.* readings_at_idx/, "the hypertable's indexes are named";

sql('SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts');
sql('INSERT INTO readings SELECT 20000 + g / 4, CASE WHEN g < 10000 THEN 1 + g % 10 ELSE 11 END, g FROM generate_series(0, 39999) AS g'
      . ' ORDER BY 2, hashint4(g); ANALYZE readings');
($stock) = on_stock($node, '', $newest);
cmp_ok((calls($node, '', $newest))[0]{pages}, '<', $stock->{pages} / 5, 'a pin covers a new chunk');
sql('SELECT pg_margin_release(queryid) FROM pg_margin_verdicts');

sub same_rows_when_rescued {
    my ($name, @queries) = @_;
    for my $query (@queries) {
        my @forced = map { forget($node); calls($node, "SET pg_margin.debug_rescue_at = $_", $query) } 1, 3;
        is answers(@forced), answers((on_stock($node, '', $query)) x 2), "$name, a forced rescue gives stock's rows: $query";
    }
    return;
}

my @queries = (
    'SELECT count(*), sum(id) FROM readings WHERE sensor = 3 AND at < 15000',
    'SELECT id FROM readings WHERE sensor = 11 ORDER BY at DESC LIMIT 6',
    'SELECT DISTINCT sensor FROM readings ORDER BY 1',
    'UPDATE readings SET id = id + 1 WHERE sensor = 3 AND at = 100 RETURNING id');
same_rows_when_rescued('uncompressed', @queries);
sql(q{ALTER TABLE readings SET (timescaledb.compress, timescaledb.compress_segmentby = 'sensor');
      SELECT compress_chunk(chunk) FROM show_chunks('readings', older_than => 20000) AS chunk});
same_rows_when_rescued('compressed', @queries);
is sql(q{SELECT count(*) FROM pg_margin_explain('DELETE FROM readings WHERE sensor = 3')}), 1, 'a write to a hypertable has no rival to try';

done_testing;
