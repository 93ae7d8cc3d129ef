# The background worker races a statement as its session would have, and changes nothing.
use strict;
use warnings;

use MarginTest;
use Operator;
use Test::More;

my $node = start_node('worker');
load_trap($node);
$node->safe_psql('postgres', <<'END');
CREATE ROLE clerk LOGIN;
CREATE ROLE reader;
GRANT reader TO clerk;
GRANT SELECT ON scans TO reader;
CREATE TABLE written (n int);
CREATE SEQUENCE counter;
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE spill LOCATION '';
GRANT CREATE ON TABLESPACE spill TO reader;
GRANT ALL ON written, counter TO reader;

-- Fails every trial in which the condition is false, and so prevents a verdict.
CREATE FUNCTION require(condition boolean) RETURNS int STABLE LANGUAGE plpgsql AS $$
BEGIN
    ASSERT condition;
    RETURN 1;
END $$;
CREATE FUNCTION in_worker() RETURNS boolean STABLE RETURN current_setting('application_name') = '';
END

my $as_reader = 'SET SESSION AUTHORIZATION clerk; SET ROLE reader;';

# Runs the script once, and returns the state of the verdict that the worker then reaches.
sub verdict_after {
    my $script = shift;
    $node->safe_psql('postgres', 'SELECT pg_margin_reset();' . BACKGROUND . "$as_reader $script");
    drain($node);
    return $node->safe_psql('postgres', 'SELECT state FROM pg_margin_verdicts');
}

sub selecting {
    my $expression = shift;
    return trap_query() =~ s/note/note, $expression/r;
}

sub reason { return $node->safe_psql('postgres', q{SELECT outcome || ': ' || reason FROM pg_margin_violations}) }

is verdict_after(trap_query()), 'probation', 'one execution is enough for a verdict';
is $node->safe_psql('postgres', 'SELECT userid::regrole FROM pg_margin_verdicts'), 'reader', 'which is the role\'s';
ok gets_winner($node, trap_query(), BACKGROUND . $as_reader), 'its next execution gets the winner';
ok !gets_winner($node, trap_query(), BACKGROUND), 'another role\'s does not';

for my $threshold ('min_duration', 'min_cost') {
    my $scans = $node->safe_psql('postgres', 'SELECT FROM pg_margin_reset();' . BACKGROUND
          . "SET pg_margin.$threshold = 0; SET pg_margin.error_bound = 1; SET pg_margin.rescue = off; BEGIN;" . (trap_query() . " \\g /dev/null\n") x 6
          . q{SELECT seq_scan + idx_scan FROM pg_stat_xact_user_tables WHERE relname = 'scans'});
    is $scans, 6, "with $threshold = 0, six executions scan the table six times in the user's connection";
    drain($node);
}

is verdict_after(selecting('require(NOT in_worker())')), '', 'a requirement that the worker misses prevents a verdict';

my @contexts = (
    [ 'role',         '', q{current_user = 'reader'} ],
    [ 'session user', '', q{session_user = 'clerk'} ],
    [ 'role setting', '', q{current_setting('role') = 'reader'} ],
    [ 'temporary space', 'RESET SESSION AUTHORIZATION; SET temp_file_limit = 640; SET temp_tablespaces = spill;' . $as_reader,
        q{(current_setting('temp_file_limit'), current_setting('temp_tablespaces')) = ('640kB', 'spill')} ],
    [ 'settings for its parallel workers, which must not show the text', '',
        q{(current_setting('track_activities') = 'off' AND current_setting('log_min_error_statement') = 'panic') = in_worker()} ],
    [ 'privileges',   '', q{NOT has_table_privilege('pg_authid', 'SELECT')} ],
    [ 'read-only transaction', '', q{current_setting('transaction_read_only')::boolean = in_worker()} ],
    [ 'planner settings', 'SET enable_hashjoin = off; SET random_page_cost = 3.123456789; SET work_mem = 7777;',
        q{(current_setting('enable_hashjoin'), current_setting('work_mem')) = ('off', '7777kB')} ],
    [ 'time zone', q{SET TimeZone = 'Asia/Tokyo';}, q{extract(timezone_hour FROM now()) = 9} ],
    [ 'date style', q{SET DateStyle = 'SQL, DMY';}, q{date '01/02/2020' = date '2020-02-01'} ],
    [ 'custom settings', q{SET app.tenant = 'a "b", {c}';}, q{current_setting('app.tenant') = 'a "b", {c}'} ]);
for (@contexts) {
    my ($what, $setup, $condition) = @$_;
    is verdict_after($setup . selecting("require($condition)")), 'probation', "the worker has the right $what";
}

$node->safe_psql('postgres', q{ALTER DATABASE postgres SET enable_bitmapscan = off});
is verdict_after('SET enable_bitmapscan = on;' . selecting(q{require(current_setting('enable_bitmapscan') = 'on')})),
  'probation', 'the session\'s settings override the database\'s';
$node->safe_psql('postgres', q{ALTER DATABASE postgres RESET ALL});

$node->safe_psql('postgres', <<'END');
CREATE SCHEMA "Other schema";
CREATE VIEW "Other schema".latest AS SELECT * FROM scans;
CREATE TABLE public.latest (LIKE scans);
GRANT USAGE ON SCHEMA "Other schema" TO reader;
GRANT SELECT ON "Other schema".latest, public.latest TO reader;
END
is verdict_after('SET search_path = "Other schema", public;' . trap_query() =~ s/scans/latest/r), 'probation',
  'names are found through the session\'s search_path';

my $with_values = trap_query('$1') =~ s/note/note, require(\$2 = E'it''s {"odd"}\\\\' AND \$3 IS NULL AND \$4 = '{1,2}')/r;
is verdict_after("PREPARE q (int, text, date, int[]) AS $with_values;"
      . q{EXECUTE q (0, E'it''s {"odd"}\\\\', NULL, '{1,2}');} x 2),
  'probation', 'the worker has a prepared statement\'s parameters';

is verdict_after(<<'END'), 'probation', 'and a function\'s variables';
DO $$
DECLARE wanted int := 0; found record;
BEGIN
    FOR i IN 1..3 LOOP
        PERFORM id, note FROM scans WHERE depot = wanted ORDER BY id DESC LIMIT 5;
    END LOOP;
END $$
END

$node->safe_psql('postgres', <<'END');
ALTER TABLE scans ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_depot ON scans USING (depot = current_setting('app.depot')::int);
END
is verdict_after('SET app.depot = 0; SELECT id, note, require(depot = 0) FROM scans ORDER BY id DESC LIMIT 5'),
  'probation', 'row security hides from the worker what it hides from the session';
$node->safe_psql('postgres', 'ALTER TABLE scans DISABLE ROW LEVEL SECURITY');

$node->safe_psql('postgres', <<'END');
CREATE FUNCTION run(command text) RETURNS int VOLATILE LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE command;
    RETURN 1;
END $$;
CREATE FUNCTION run_in_worker(command text) RETURNS int STABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN in_worker() THEN run(command) END;
END $$;
END
is verdict_after(selecting('run_in_worker($$SELECT 1$$)')), 'probation', 'a function may read in the worker';
for my $command ('INSERT INTO written VALUES (1)', q{SELECT nextval('counter')}, 'RESET ROLE', 'RESET SESSION AUTHORIZATION') {
    is verdict_after(selecting("run_in_worker(\$\$$command\$\$)")), '', "but $command fails there";
}
is $node->safe_psql('postgres', 'SELECT (SELECT count(*) FROM written), is_called FROM counter'), '0|f',
  'and nothing was written';

is verdict_after((selecting('(SELECT random())') . ';') x 2), '', 'a volatile statement gets no verdict';
is reason(), 'undecided: the statement calls a volatile function', 'and stays flagged';

is verdict_after('CREATE TEMP TABLE scans (LIKE scans INCLUDING ALL); INSERT INTO scans TABLE public.scans; ANALYZE scans;'
      . 'RESET ROLE; RESET SESSION AUTHORIZATION; SELECT pg_margin_reset();' . (trap_query() . ';') x 3),
  '', 'nor does one on a temporary table, though a permanent one has the same name';
is reason(), 'undecided: the statement reads a temporary table', 'it stays flagged, with the reason';

is verdict_after('CREATE FUNCTION pg_temp.same(text) RETURNS text STABLE LANGUAGE plpgsql AS $$BEGIN RETURN $1; END$$;'
      . selecting('pg_temp.same(note)') . ";\n" . <<'END' . selecting('pg_temp.same(note)')), '', 'nor one with a temporary function';
DO $$ BEGIN WHILE (SELECT queued > 0 FROM pg_margin_status) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$;
END
is reason(), 'undecided: the statement cannot be repeated outside its session', 'which stays flagged too';

done_testing;
