# The background worker on a hot standby.
use strict;
use warnings;

use MarginTest;
use Operator;
use PostgreSQL::Test::Cluster;
use Test::More;

my $primary = start_node('primary', "pg_margin.review_budget = '1h'", "pg_margin.trial_burst = '1h'",
    'max_standby_streaming_delay = -1');
load_trap($primary);
$primary->safe_psql('postgres', <<'END');
CREATE FUNCTION stall() RETURNS int STABLE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_sleep(3600) WHERE current_setting('application_name') = '';
    RETURN 0;
END $$;
END
$primary->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'backup', has_streaming => 1);
$standby->start;

$standby->safe_psql('postgres', BACKGROUND . trap_query());
drain($standby);
ok gets_winner($standby, trap_query(), BACKGROUND), 'the worker reaches a verdict on a standby';
ok !gets_winner($primary, trap_query(), BACKGROUND), 'which is the standby\'s alone';

sub occupy_worker {
    $standby->safe_psql('postgres', 'SELECT pg_margin_reset();' . BACKGROUND . trap_query() =~ s/note/note, stall()/r);
    $standby->poll_query_until('postgres',
        q{SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'pg_margin worker' AND wait_event = 'PgSleep'})
      or die 'the worker never began';
    return;
}

# Recovery would wait for ever for a user's statement here.
sub is_replayed {
    my ($command, $name) = @_;
    $primary->safe_psql('postgres', $command);
    my $lsn = $primary->lsn('insert');
    $primary->safe_psql('postgres', 'SELECT pg_switch_wal()');
    local $PostgreSQL::Test::Utils::timeout_default = 30;
    return ok $standby->poll_query_until('postgres', "SELECT pg_last_wal_replay_lsn() >= '$lsn'"), $name;
}

occupy_worker();
is_replayed 'ALTER TABLE scans ADD COLUMN extra int', 'a trial gives way to replayed DDL';

occupy_worker();
is_replayed 'DELETE FROM scans WHERE id = 1; VACUUM scans', 'and to a replayed VACUUM';

occupy_worker();
$standby->promote;
$standby->safe_psql('postgres', 'DROP FUNCTION stall; ALTER TABLE scans DROP COLUMN extra');
drain($standby);
$standby->safe_psql('postgres', BACKGROUND . trap_query());
drain($standby);
ok gets_winner($standby, trap_query(), BACKGROUND), 'the worker goes on after promotion';

done_testing;
