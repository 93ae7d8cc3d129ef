# On a Citus worker, a table's shards share what they learn and show as one statement.
use strict;
use warnings;

use List::Util qw(sum);
use MarginTest;
use Test::More;

my @nodes = start_node('coordinator');
plan skip_all => 'Citus is not installed'
  unless $nodes[0]->safe_psql('postgres', q{SELECT count(*) FROM pg_available_extensions WHERE name = 'citus'});
push @nodes, map { start_node("worker$_") } 1, 2;
my ($coordinator, @workers) = @nodes;

for my $node (@nodes) {
    $node->append_conf('postgresql.conf', join "\n", "shared_preload_libraries = 'citus, pg_margin'", 'pg_margin.mode = resolve',
        'citus.enable_statistics_collection = off', 'citus.max_adaptive_executor_pool_size = 1', "citus.node_conninfo = 'sslmode=prefer'",
        'citus.local_hostname = ' . "'@{[ $node->host ]}'", 'max_prepared_transactions = 100');
    $node->restart;
    $node->safe_psql('postgres', 'CREATE EXTENSION citus');
}

sub sql { return $coordinator->safe_psql('postgres', shift) }

sql("SELECT citus_set_coordinator_host('@{[ $coordinator->host ]}', @{[ $coordinator->port ]})");
sql("SELECT citus_add_node('@{[ $_->host ]}', @{[ $_->port ]})") for @workers;

# As in tenants.sql. In the shard of account 0, team 1 also wrote the newest notes.
sql(<<'END');
CREATE TABLE notes (account int, id int NOT NULL, team int NOT NULL) WITH (fillfactor = 10);
SELECT create_distributed_table('notes', 'account');
INSERT INTO notes
SELECT g % 1000, g, team FROM generate_series(1, 320000) AS g,
       LATERAL (SELECT CASE WHEN g <= 100000 OR g % 1000 = 0 THEN 1 + g / 1000 % 10 ELSE 11 END) AS t (team)
ORDER BY team, hashint4(g);
CREATE INDEX notes_id ON notes (id);
CREATE INDEX notes_team ON notes (team);
VACUUM ANALYZE notes;
END

my $newest = 'SELECT id FROM notes WHERE team = 1 ORDER BY id DESC LIMIT 5';
my $stock  = join "\n", map { 1000 * $_ } 320, 310, 300, 290, 280;
my $calls  = q{FROM pg_margin_variants() WHERE query ~ 'ORDER BY'};
$_->safe_psql('postgres', 'SELECT pg_margin_reset()') for @workers;
is sql($newest), $stock, "the coordinator gets stock's rows, at call $_" for 1 .. 2;
for my $worker (@workers) {
    worker_catches_up($worker);
    is $worker->safe_psql('postgres', "SELECT count(DISTINCT queryid), max(class_calls) $calls"), '1|32', "a worker's 16 shards are one statement";
    cmp_ok status($worker, 'rescues'), '<=', 3, '... of which at most three needed a rescue';
    like $worker->safe_psql('postgres', "SELECT verdict_difference $calls AND state IS NOT NULL"), qr/notes_team instead of.* notes_id\b/,
      "... and the table's own indexes are named";
}

# On the tests' clock, a call's time is its pages.
sub time_of_call {
    my $total = sub { sum map { $_->safe_psql('postgres', q{SELECT sum(total_ms + spent_ms) FROM pg_margin_savings WHERE query ~ 'ORDER BY'}) } @workers };
    my $before = $total->();
    sql($newest);
    return $total->() - $before;
}

my $third = time_of_call();
note 'rescues: ', join ', ', map { status($_, 'rescues') } @workers;
for my $worker (@workers) {
    $worker->append_conf('postgresql.conf', 'pg_margin.mode = observe');
    $worker->restart;
}
cmp_ok $third, '<', time_of_call() / 5, 'by the third call, all the shards together take under a fifth of the time';
is status($coordinator, 'rescues'), 0, 'the coordinator leaves the distributed plan alone';

done_testing;
