# A trial gets parallel workers only if the real run does.
use strict;
use warnings;

use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node(
    'serial', WHOLE_RACES, 'pg_margin.mode = resolve', 'pg_margin.error_bound = 1', 'pg_margin.io_error_bound = 1',
    'pg_margin.min_duration = 1ms', 'pg_margin.trial_budget = 1min', 'pg_margin.search_budget = 1min',
    'max_parallel_workers_per_gather = 2', 'parallel_leader_participation = off', 'parallel_setup_cost = 0',
    'parallel_tuple_cost = 0', 'min_parallel_table_scan_size = 0');

# A trial, which is known by its silence, fails if a parallel worker takes part in it.
$node->safe_psql('postgres', <<'END');
CREATE TABLE items AS SELECT g AS id, repeat('.', 200) AS pad FROM generate_series(1, 10000) AS g;
CREATE INDEX ON items (id);
ANALYZE items;
CREATE FUNCTION alone(id int) RETURNS boolean STABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
BEGIN
    IF id = 1 AND current_setting('log_min_messages') = 'fatal' THEN
        ASSERT (SELECT backend_type <> 'parallel worker' FROM pg_stat_get_activity(pg_backend_pid()));
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION by_count() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE n bigint;
BEGIN
    SELECT count(pad) INTO STRICT n FROM items WHERE id > 0 AND alone(id);
    RETURN n;
END $$;
END

sub default_fails {
    my ($statement, $setup) = @_;
    $node->safe_psql('postgres', "SELECT pg_margin_reset(); $setup" . "$statement;" x 2);
    worker_catches_up($node);
    return $node->safe_psql('postgres',
        q{SELECT plan ~ 'Gather', coalesce(reason ~ 'default plan failed', false), trials > 0
          FROM pg_margin_violations, pg_margin_status});
}

for my $setup (RESOLVE, BACKGROUND) {
    is default_fails('SELECT count(pad) FROM items WHERE id > 0 AND alone(id)', $setup), 't|t|t',
      'the trials of a parallel statement have workers';
    is default_fails('SELECT by_count()', $setup), 't|f|t', 'those of one that is fetched by count have none';
}

my $other = $node->background_psql('postgres', on_error_stop => 0);
$other->query_until(qr/begun/, "\\echo begun\nSET pg_margin.mode = off; SELECT count(pg_sleep(1)) FROM items;\n");
$node->poll_query_until('postgres', q{SELECT count(*) = 2 FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
is default_fails('SELECT count(pad) FROM items WHERE id > 0 AND alone(id)', BACKGROUND), 't|t|t',
  "the worker's trials have workers while another session has some";
$node->safe_psql('postgres', q{SELECT pg_cancel_backend(min(leader_pid)) FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
$other->quit;

# The postmaster tells of each worker that it starts.
$node->append_conf('postgresql.conf', 'log_min_messages = debug1');
$node->restart;
my $caller = $node->safe_psql('postgres',
    'ALTER TABLE items SET (parallel_workers = 4); SET max_parallel_workers_per_gather = 4;' . BACKGROUND
      . "SELECT 'pid', pg_backend_pid();" . 'SELECT count(pad) FROM items WHERE id > 0;' x 2);
($caller) = $caller =~ /pid\|(\d+)/;
worker_catches_up($node);
my ($workers, $most) = (0, 0);
for (slurp_file($node->logfile) =~ /(\w*registering) background worker "parallel worker for PID (?!$caller")/g) {
    $workers += $_ eq 'registering' ? 1 : -1;
    $most = $workers if $workers > $most;
}
is $most, 2, '... but no more than two';

done_testing;
