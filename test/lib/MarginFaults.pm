# What the tests of faults, limits and privileges share: verdicts on demand, and trials that hang.
package MarginFaults;

use strict;
use warnings;

use Exporter 'import';
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(start_trap_node trap_query_with trap_ids ids_in is_steered win skipped
  output_of error_of start_stalled_trial start_stalled_worker finish_query
  cap_memory log_is_clean CHECK_ALL RACE_ALL);

use constant CHECK_ALL => RACE_NOW .
  'SET pg_margin.min_cost = 0; SET pg_margin.error_bound = 1; SET pg_margin.io_error_bound = 1;';
use constant RACE_ALL => RESOLVE . CHECK_ALL . q{SET pg_margin.trial_budget = '10min';};

# A trial is recognised by its silence: on a standby everything is read-only.
sub start_trap_node {
    my ($name, @settings) = @_;
    my $node = start_node($name, q{pg_margin.review_budget = '10min'}, @settings);
    load_trap($node);
    $node->safe_psql(
        'postgres', q{
        CREATE FUNCTION in_trial() RETURNS boolean STABLE PARALLEL SAFE LANGUAGE sql
            RETURN current_setting('log_min_messages') = 'fatal';
        CREATE FUNCTION stall(id int) RETURNS boolean STABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
        BEGIN
            IF in_trial() THEN PERFORM pg_sleep(600); END IF;
            RETURN true;
        END $$});
    return $node;
}

sub trap_query_with { return trap_query("0 AND $_[0]"); }

sub trap_ids { return '45000 44999 44998 44997 44996'; }

sub ids_in { return join ' ', $_[0] =~ /^(\d+)\|scan/mg; }

sub is_steered {
    my ($node, $query, $setup) = @_;
    return scalar plan_of($node, $query // trap_query(), $setup) =~ /scans_depot_id/;
}

# Dies if the statement gets no verdict.
sub win {
    my ($node, $query, $setup) = @_;
    settle($node, $query // trap_query(), $setup);
    worker_catches_up($node) or die 'the worker is stuck';
    return is_steered($node, $query, $setup) || die 'the statement got no verdict';
}

sub skipped { return status($_[0], "coalesce(skipped ->> '$_[1]', '0')"); }

# Goes on after an error. Returns what was printed, and the messages.
sub output_of {
    my ($node, $sql, @options) = @_;
    my (undef, $out, $err) = $node->psql('postgres', $sql, on_error_stop => 0, @options);
    return wantarray ? ($out, $err) : $out;
}

sub error_of { return (output_of(@_))[1]; }

# Returns a session, and its process id, once the statement's trial is asleep.
sub start_stalled_trial {
    my ($node, $sql, $setup) = @_;
    $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
    my $session = $node->background_psql('postgres', on_error_stop => 0);
    $session->query_safe(RACE_ALL . ($setup // ''));
    my $pid = $session->query_safe('SELECT pg_backend_pid()');
    $session->query_until(qr/started/, "\\echo started\n$sql;\n");
    # The first trials are too short to aim at.
    $node->poll_query_until(
        'postgres', "SELECT wait_event = 'PgSleep' AND now() > query_start + '100ms'
                     FROM pg_stat_activity WHERE pid = $pid")
      or die 'no trial began';
    return ($session, $pid);
}

# Returns the worker's process id once its trial is asleep.
sub start_stalled_worker {
    my ($node) = @_;
    my $worker = q{FROM pg_stat_activity WHERE backend_type = 'pg_margin worker'};
    $node->safe_psql('postgres',
        'SELECT pg_margin_reset();' . RACE_ALL . BACKGROUND . trap_query_with('stall(id)'));
    $node->poll_query_until('postgres', "SELECT wait_event = 'PgSleep' $worker")
      or die 'the worker began no trial';
    return $node->safe_psql('postgres', "SELECT pid $worker");
}

# Waits for the session's statement. Returns what it printed, and its messages.
sub finish_query {
    my ($session) = @_;
    my $out = $session->query('');
    my $err = $session->{stderr};
    $session->{stderr} = '';
    return ($out, $err);
}

# Lets a connection's address space grow by this much and no more. False where that cannot be done.
sub cap_memory {
    my ($pid, $megabytes) = @_;
    return 0 if $ENV{SANITIZE} || !-r "/proc/$pid/status";
    my ($size_kb) = slurp_file("/proc/$pid/status") =~ /^VmSize:\s*(\d+)/m;
    return system('prlimit', "--pid=$pid", '--as=' . ($size_kb + 1024 * $megabytes) * 1024) == 0;
}

sub log_is_clean {
    my ($node) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my @faults = grep { /by signal|PANIC|TRAP|leak|was not closed|still active|you don't own/ }
      split /\n/, slurp_file($node->logfile);
    return is(join("\n", @faults), '', 'the log of ' . $node->name . ' has no crash or leak');
}

1;
