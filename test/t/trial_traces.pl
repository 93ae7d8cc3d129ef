# A trial leaves the server's shared state as it was, and hides nothing that an auditor must see.
use strict;
use warnings;

use Detour;
use MarginTest qw(WHOLE_RACES);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_detour_node('traces', WHOLE_RACES, 'pg_margin.min_cost = 0', 'shared_buffers = 2MB');
my $query = newest();

# The function's statement is planned, and raced, once the COPY is under way.
$node->safe_psql('postgres',
    "CREATE FUNCTION newest() RETURNS int LANGUAGE plpgsql AS 'DECLARE n int; BEGIN $query INTO n; RETURN n; END'");
my $in_progress = action(goal_for_real => 'SELECT 1 / count(*) FROM pg_stat_progress_copy');
is(errors_of($node, "$in_progress COPY (SELECT newest()) TO STDOUT"),
    '', 'a COPY still reports its progress after a race');
is(status($node, 'trials > 0'), 't', '... although there were trials');

# Scans are synchronized in a table that is larger than a quarter of shared_buffers.
$node->safe_psql('postgres',
    q{CREATE TABLE long AS SELECT g AS id, repeat('.', 500) AS pad FROM generate_series(1, 3000) AS g});
my $first_row = 'SET pg_margin.mode = off; SELECT id FROM long LIMIT 1';
my $half = 'SELECT FROM long WHERE id = 1500 LIMIT 1';
forget($node);
learn($node, $query, action(rival_in_trial => $half));
is($node->safe_psql('postgres', $first_row), 1, 'a trial does not move the place where scans start');

$node->safe_psql('postgres', "SET pg_margin.mode = off; $half");
cmp_ok($node->safe_psql('postgres', $first_row), '>', 1, 'a real scan does');
forget($node);
like(learn($node, $query, action(rival_in_trial => 'SELECT 1 / (id = 1)::int FROM long LIMIT 1')),
    qr/F$/, '... and a trial still starts at the first block');

SKIP: {
    skip 'pgaudit is not installed', 3
      unless $node->safe_psql('postgres', q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pgaudit'});
    $node->append_conf('postgresql.conf',
        "shared_preload_libraries = 'pg_margin, pgaudit'\npgaudit.log = read\npgaudit.log_relation = on");
    $node->restart;

    for my $call ("explain(\$\$$query\$\$)", "explain(\$\$$query\$\$, true)", "audit(\$\$$query\$\$)") {
        my $offset = -s $node->logfile;
        $node->safe_psql('postgres', "SELECT FROM pg_margin_$call");
        like(slurp_file($node->logfile, $offset), qr/AUDIT: .*,TABLE,public\.parcels,/, "pg_margin_$call is audited");
    }
}

done_testing();
