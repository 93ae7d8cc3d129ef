# What the tests of durability share: named statements of Detour's, their pins, dumps and crashes.
package Mirror;

use strict;
use warnings;

use Detour;
use Exporter 'import';
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(statement operate pin pinned steered controls replayed_by synced dump_of restore upgrade kill_9
  go_back_to restart_with_library direct_every_kind every_kind_holds);

# Each has a query id of its own, and carries its name in an alias and in a constant.
sub statement {
    my ($name, $constant) = @_;
    my $length = join ' + ', (0) x (1 + unpack '%8C*', $name);
    return newest("0 AND note <> 'of $name' AND id > " . ($constant // 0) . " + $length") =~ s/^SELECT id/SELECT id AS "of $name"/r;
}

# Calls a function, written with "queryid", on the named statement.
sub operate {
    my ($node, $name, $call, $setup) = @_;
    my (undef, $out, $err) = $node->psql(
        'postgres', ($setup // '') . "SELECT $call FROM pg_margin_verdicts JOIN pg_database ON oid = dbid
                                      WHERE datname = current_database() AND query ~ 'of $name'");
    return $out ne '' && $err eq '' ? $out : die "$call on $name gave \"$out\" and \"$err\"";
}

sub pin {
    my ($node, $name, $setup) = @_;
    learn($node, statement($name), $setup);
    return operate($node, $name, 'pg_margin_pin(queryid)', $setup);
}

sub pinned {
    my ($node, $database) = @_;
    return $node->safe_psql(
        $database // 'postgres', q{
        SELECT string_agg(substring(query FROM 'of (\w+)'), ' ' ORDER BY substring(query FROM 'of (\w+)'))
        FROM pg_margin_verdicts JOIN pg_database ON oid = dbid
        WHERE state = 'pinned' AND datname = current_database()});
}

# Those of the named statements that really run the fast plan, with no trial.
sub steered {
    my ($node, $setup, @names) = @_;
    return join ' ', grep { routes($node, "${setup}SET pg_margin.trial_budget = 0;" . statement($_)) eq 'F' } @names;
}

sub controls {
    my ($node, $database) = @_;
    return $node->safe_psql(
        $database // 'postgres', q{
        SELECT string_agg(control, ' ' ORDER BY control)
        FROM pg_margin_controls JOIN pg_database ON oid = dbid WHERE datname = current_database()});
}

sub replayed_by {
    my ($standby, $primary) = @_;
    return $primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
}

# The standby's pins, once it has followed all that the primary has mirrored.
sub synced {
    my ($standby, $primary) = @_;
    replayed_by($standby, $primary);
    $standby->safe_psql('postgres', 'SELECT pg_margin_sync()');
    return pinned($standby);
}

sub dump_of {
    my ($node, @options) = @_;
    my $file = PostgreSQL::Test::Utils::tempdir() . '/dump';
    system_or_bail('pg_dump', '-Fc', '-f', $file, '-d', $node->connstr('postgres'), @options);
    return $file;
}

sub restore {
    my ($node, $database, $file, @options) = @_;
    return system_or_bail('pg_restore', '--exit-on-error', '-d', $node->connstr($database), @options, $file);
}

# One test: pg_upgrade succeeds. Both nodes are stopped.
sub upgrade {
    my ($old, $new, $old_bindir) = @_;
    my ($bindir) = run_command([ 'pg_config', '--bindir' ]);
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    chdir PostgreSQL::Test::Utils::tempdir() or die "cannot enter a directory: $!";
    ok( run_log([
            'pg_upgrade', '--no-sync', '-b', $old_bindir // $bindir, '-B', $bindir, '-d', $old->data_dir,
            '-D', $new->data_dir, '-s', $new->host, '-p', $old->port, '-P', $new->port
        ]),
        'pg_upgrade from ' . $old->pg_version . ' to ' . $new->pg_version)
      or die map { slurp_file($_) =~ /(.*error:.*\n)/g } glob $new->data_dir . '/pg_upgrade_output.d/*/log/*';
    return chdir '/';
}

# With today's, unless a release's folder is given.
sub restart_with_library {
    my ($node, @folders) = @_;
    $node->append_conf('postgresql.conf', "dynamic_library_path = '" . join(':', @folders, '$libdir') . "'");
    return $node->restart;
}

sub go_back_to {
    my ($node, $release, $version) = @_;
    $node->safe_psql('postgres', <<"END");
DROP EXTENSION pg_margin;
CREATE EXTENSION pg_margin VERSION '$version';
UPDATE pg_proc SET probin = 'pg_margin' WHERE probin = '\$libdir/pg_margin';
END
    return restart_with_library($node, $release);
}

# The node needs restart_after_crash.
sub kill_9 {
    my $node    = shift;
    my $session = $node->background_psql('postgres');
    my $pid     = $session->query_safe('SELECT pg_backend_pid()');
    my $offset  = -s $node->logfile;
    kill 'KILL', $pid;
    $node->wait_for_log(qr/ready to accept/, $offset);
    return $session->{run}->kill_kill;
}

# ---- Statements of every kind, each on a table of its own ----

my $listed = 'SELECT count(*) FROM listed WHERE id > %s AND note <> %s AND id::numeric < 2.5 LIMIT 3';

# What is run, and the function that puts it on the fast plan.
my %kinds = (
    forced    => [ newest(), 'force' ],
    prepared  => [ 'PREPARE q (int) AS ' . newest('$1') . '; EXECUTE q (0)', 'pin' ],
    variable  => [ 'SELECT in_variable(0)', 'pin' ],
    assigned  => [ 'SELECT in_assigned(0)', 'pin' ],
    protected => [ 'SET ROLE clerk; SELECT in_protected(0)', 'pin' ]);

sub on_table { return $_[1] =~ s/parcels/$_[0]/r }

# The server has pg_stat_statements loaded, the detour, and the role clerk.
sub direct_every_kind {
    my $node = shift;
    my $body = newest('wanted');
    $node->safe_psql('postgres', join '', map { <<"END" } 'frozen', 'listed', sort keys %kinds);
CREATE TABLE $_ AS TABLE parcels; ALTER TABLE $_ ADD PRIMARY KEY (id); CREATE INDEX ${_}_depot ON $_ (depot);
GRANT SELECT ON $_ TO PUBLIC; ANALYZE $_;
END
    $node->safe_psql('postgres', <<"END");
CREATE EXTENSION pg_stat_statements;
CREATE FUNCTION in_variable(wanted int) RETURNS int LANGUAGE plpgsql
AS 'DECLARE found_id int; BEGIN @{[ on_table(variable => $body) ]} INTO found_id; RETURN found_id; END';
CREATE FUNCTION in_assigned(wanted int) RETURNS int LANGUAGE plpgsql
AS 'BEGIN RETURN (@{[ on_table(assigned => $body) ]}); END';
CREATE FUNCTION in_protected(wanted int) RETURNS int LANGUAGE plpgsql SECURITY DEFINER
AS 'DECLARE found_id int; BEGIN @{[ on_table(protected => $body) ]} INTO found_id; RETURN found_id; END';
END
    for my $kind (sort keys %kinds) {
        my ($sql, $function) = (on_table($kind, $kinds{$kind}[0]), $kinds{$kind}[1]);
        if ($function eq 'force') {
            $node->safe_psql('postgres', "SELECT pg_margin_force('$sql', hint) FROM pg_margin_explain('$sql')
                                          WHERE hint ~ '${kind}_depot' LIMIT 1");
        } else {
            learn($node, "DEALLOCATE ALL; $sql");
            $node->safe_psql('postgres', "SELECT pg_margin_pin(queryid) FROM pg_margin_verdicts WHERE hint ~ '${kind}_depot'");
        }
        routes($node, $sql);
    }
    $node->safe_psql('postgres', 'SET pg_margin.mode = observe; SET pg_margin.min_cost = 0;' . on_table(frozen => newest()));
    $node->safe_psql('postgres', q{SELECT pg_margin_freeze(queryid) FROM pg_margin_violations WHERE query ~ 'FROM frozen'});

    # The store never hears of these two.
    return $node->safe_psql('postgres', 'SET pg_margin.mode = off;' . run_listed()
          . q{SELECT pg_margin_exclude(queryid) FROM pg_stat_statements WHERE query ~ 'FROM listed'});
}

sub run_listed {
    return sprintf("$listed;", 7, q{'x'}) . 'PREPARE listed AS ' . sprintf($listed, '$1', q{'x'}) . '; EXECUTE listed (7);';
}

sub every_kind_holds {
    my ($node, $in) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    is(routes($node, "${in}SET pg_margin.trial_budget = 0;" . on_table($_, $kinds{$_}[0])), 'F', "the $_ statement has its plan")
      for sort keys %kinds;
    is(learn($node, on_table(frozen => newest()), $in), 'S' x 7, "the frozen one has the planner's");
    like($node->safe_psql('postgres', "${in}SELECT pg_margin_export()"), qr/(?=.*"grounds": "forced").*"grounds": "frozen"/,
        'a force and a freeze are still that');
    return is(
        $node->safe_psql('postgres', "${in}SELECT pg_margin_reset();" . run_listed() . q{SELECT skipped -> 'excluded' FROM pg_margin_status})
          =~ s/.*\n//sr,
        2, 'exclusions hold whose texts only pg_stat_statements had');
}

1;
