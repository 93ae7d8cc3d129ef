# What the tests of durability share: named statements of Detour's, their pins, dumps and crashes.
package Mirror;

use strict;
use warnings;

use Detour;
use Exporter 'import';
use PostgreSQL::Test::Utils;

our @EXPORT = qw(statement operate pin pinned steered controls dump_of restore kill_9);

# Each has a query id of its own, and carries its name.
sub statement {
    my ($name, $constant) = @_;
    my $length = join ' + ', (0) x (1 + unpack '%8C*', $name);
    return newest("0 AND note <> 'of $name' AND id > " . ($constant // 0) . " + $length");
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

1;
