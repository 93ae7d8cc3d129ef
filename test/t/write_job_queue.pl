# Eight workers drain one SKIP LOCKED queue while it is raced, steered and rescued. No job is lost or
# taken twice, and no batch is larger than its LIMIT.
use strict;
use warnings;

use MarginFaults qw(log_is_clean);
use MarginTest;
use Test::More;

use constant { WORKERS => 8, ROUNDS => 15, BATCH => 3, JOBS => 200 };

my $node = start_node(
    'queue', 'pg_margin.mode = resolve', 'pg_margin.rescue = on', 'pg_margin.learning_share = 0.25',
    'pg_margin.max_trial_share = 1');

sub sql { return $node->safe_psql('postgres', 'SET pg_margin.mode = off;' . shift) }

# The mail queue has been kept empty and the other never read, so the planner walks the primary key.
sql(<<'END');
CREATE TABLE jobs (id int PRIMARY KEY, queue text NOT NULL, done boolean NOT NULL, body text);
INSERT INTO jobs SELECT g, (ARRAY['mail', 'audit'])[1 + g % 2], g % 2 = 0, rpad('job', 200) FROM generate_series(1, 20000) g;
CREATE INDEX ON jobs (queue, done);
CREATE TABLE taken (job int REFERENCES jobs DEFERRABLE INITIALLY DEFERRED, batch xid8 DEFAULT pg_current_xact_id());
CREATE FUNCTION take(wanted text, most int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids int[] := ARRAY(SELECT id FROM jobs WHERE queue = wanted AND NOT done ORDER BY id LIMIT most FOR UPDATE SKIP LOCKED);
BEGIN
    UPDATE jobs SET done = true WHERE id = ANY (ids);
    INSERT INTO taken SELECT unnest(ids);
END $$;
VACUUM ANALYZE jobs;
END

my $next   = q{SELECT id FROM jobs j WHERE queue = 'mail' AND NOT done ORDER BY id LIMIT } . BATCH . ' FOR UPDATE SKIP LOCKED';
my $mark   = 'marked AS (UPDATE jobs SET done = true WHERE id IN';
my $record = 'RETURNING id) INSERT INTO taken TABLE marked';
my %forms  = (
    'a CTE'      => "WITH next AS MATERIALIZED ($next), $mark (TABLE next) $record",
    'a subquery' => "WITH $mark ($next) $record",
    'a function' => q{SELECT take('mail', } . BATCH . ')');

# One transaction in five gives its jobs back. The foreign key is checked, and rescued, in COMMIT.
sub drain {
    my ($name, $protocol, $setup, $statement) = @_;
    sql(q{TRUNCATE taken; DELETE FROM jobs WHERE id > 20000; SELECT pg_margin_reset();}
          . q{INSERT INTO jobs SELECT 20000 + g, 'mail', false FROM generate_series(1, } . JOBS . ') g');
    $node->pgbench(
        join(' ', '-n --random-seed=1 -M', $protocol, '-c', WORKERS, '-t', ROUNDS), 0, [qr/failed transactions: 0 /], [qr//],
        $name, { $name =~ s/\W/_/gr => <<"END" });
\\set step random(1, 12)
BEGIN;
$setup
$statement;
\\if random(1, 5) = 1
ROLLBACK;
\\else
COMMIT;
\\endif
END
    $node->safe_psql('postgres', "$statement;\n" x (WORKERS + 2));    # what the last rollbacks gave back
    is sql('SELECT count(*), count(DISTINCT job) FROM taken'), JOBS . '|' . JOBS, "$name: each job is taken once";
    is sql('SELECT max(count) FROM (SELECT count(*) FROM taken GROUP BY batch) batches'), BATCH, "$name: within the limit";
    return;
}

for my $form (sort keys %forms) {
    drain($form, 'prepared', '', $forms{$form});
    cmp_ok sql('SELECT rescues + (SELECT coalesce(sum(calls), 0) FROM pg_margin_verdicts) FROM pg_margin_status'), '>', 0,
      "$form: on other plans than the planner's";
    drain("$form with forced rescues", 'simple', 'SET LOCAL pg_margin.debug_rescue_at = :step;', $forms{$form});
    cmp_ok status($node, 'rescues'), '>', 0, "$form: which happened";
}
log_is_clean($node);

done_testing;
