# bench and calibrate read a file in the encoding, and with the kind of strings, that the server would.
use strict;
use warnings;

use Encode qw(encode);
use IPC::Run ();
use JSON::PP qw(decode_json);
use MarginTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');

# The second byte of each is a backslash, except in UHC, where it can only be a letter.
my %SAMPLES = (
    SJIS    => [ 'cp932', "\x{8868}" ],
    BIG5    => [ 'big5',  "\x{529F}" ],
    GBK     => [ 'cp936', "\x{4E57}" ],
    GB18030 => [ 'cp936', "\x{4E57}" ],
    UHC     => [ 'cp949', "\x{AC02}" ],
    WIN1252 => [ 'cp1252', "\x{20AC}" ]);
my $table = $SAMPLES{SJIS}[1];
$node->safe_psql(
    'postgres', encode('UTF-8', qq{
    SET client_encoding = UTF8;
    CREATE TABLE one AS SELECT 1 AS id;
    CREATE TABLE $table AS TABLE one;
    CREATE DATABASE bytes ENCODING SQL_ASCII TEMPLATE template0;
    CREATE DATABASE japanese ENCODING EUC_JP TEMPLATE template0}));
$node->safe_psql($_, 'CREATE EXTENSION pg_margin; CREATE TABLE one AS SELECT 1 AS id') for qw(bytes japanese);

my @BENCH = qw(bench --passes 1 --runs 1 -);

# The options are added to the connection string.
sub client {
    my ($script, $options, @command) = @_;
    IPC::Run::run([ 'pg_margin', '-d', $node->connstr('postgres') . " $options", @command, '--json' ],
        '<', \$script, '>', \my $output, '2>', \my $messages);
    note $messages;
    return decode_json($output || '{}');
}

# What bench measured, then why it left out the rest.
sub read_as {
    my ($script, $options) = @_;
    my $bench = client($script, $options // '', @BENCH);
    return [ map({ $_->{query} } @{ $bench->{statements} }), map { "$_->{line}: $_->{reason}" } @{ $bench->{omitted} } ];
}

# Fails unless the server takes the expression for this text.
sub query_that_checks {
    my ($expression, $text) = @_;
    return sprintf q{SELECT 1 / (convert_to(%s, 'UTF8') = decode('%s', 'hex'))::int FROM one}, $expression,
      unpack 'H*', encode('UTF-8', $text);
}

sub script_of { return join '', map { "$_;\n" } @_ }
sub in_sjis   { return encode('cp932', script_of(@_)) }

for my $encoding (sort keys %SAMPLES) {
    my ($perl_name, $letter) = @{ $SAMPLES{$encoding} };
    my @queries = (query_that_checks("E'$letter'", $letter), "SELECT \$$letter\$;\$$letter\$ AS $letter FROM one");
    my $script  = encode($perl_name, script_of(@queries));
    is_deeply(read_as("SET client_encoding = $encoding; $script"), \@queries, "$encoding, set in the file");
    local $ENV{PGCLIENTENCODING} = $encoding;
    is_deeply(read_as($script), \@queries, "$encoding, from the environment");
}

my @japanese = (query_that_checks("E'$table'", $table), 'TABLE one');
is_deeply(read_as(in_sjis(@japanese), 'client_encoding=SJIS'), \@japanese, 'from the connection string');
is_deeply(read_as(in_sjis(@japanese), 'client_encoding=SJIS dbname=japanese'), \@japanese, 'into an EUC_JP database');
is_deeply(read_as("$_\n" . in_sjis(@japanese)), \@japanese, $_)
  for q{SET NAMES 'Shift_JIS';}, q{SELECT set_config('client_encoding', 'SJIS', false);}, '\encoding SJIS';
is_deeply(
    read_as("SET client_encoding = LATIN1; SELECT 1 / (octet_length('\xE9') = 1)::int AS a FROM one", 'dbname=bytes'),
    ["SELECT 1 / (octet_length('\x{FFFD}') = 1)::int AS a FROM one"], 'a SQL_ASCII database gets the bytes as they are');
is_deeply(
    read_as("SET client_encoding = SJIS;\nSELECT '\x95';\n-- \x95\nTABLE one"),
    [ 'TABLE one', '2: invalid byte sequence for encoding "SJIS": 0x95 0x27' ],
    'a broken character fails its own statement, and none from a comment');

my $bench = client(in_sjis("-- $table\nTABLE $table", "TABLE no_$table"), 'client_encoding=SJIS', @BENCH);
is($bench->{statements}[0]{name}, $table, 'names are printed in UTF-8');
like($bench->{statements}[0]{stock}{outline}, qr/Seq Scan on "$table"/, 'and plans');
like($bench->{omitted}[0]{reason}, qr/"no_$table" does not exist/, 'and errors');

my $OFF      = 'SET standard_conforming_strings = off';
my $escaped  = query_that_checks(q{'it\'s;'}, q{it's;});
my $standard = query_that_checks(q{'C:\'},    'C:\\');
is_deeply(read_as(script_of($escaped, 'TABLE one'), q{options='-c standard_conforming_strings=off'}),
    [ $escaped, 'TABLE one' ], 'escapes in plain strings, from the connection');
is_deeply(read_as(script_of($standard, $OFF, $escaped, 'RESET ALL', $standard, 'TABLE one')),
    [ $standard, $escaped, $standard, 'TABLE one' ], 'set and reset in the file');
is_deeply(read_as(script_of('BEGIN', @$_[0], $escaped, @$_[1], $standard, 'TABLE one')),
    [ $escaped, $standard, 'TABLE one' ], "until $_->[1]")
  for [ $OFF, 'ROLLBACK' ], [ $OFF =~ s/SET/SET LOCAL/r, 'COMMIT' ];
is_deeply(
    read_as(script_of("${OFF}ish", $standard, 'TABLE one')),
    [ $standard, 'TABLE one', '1: parameter "standard_conforming_strings" requires a Boolean value' ],
    'a SET that fails changes nothing');

my $reads_setting = query_that_checks(q{current_setting('app.label')}, "$table\t");
is_deeply(
    read_as(in_sjis('SET client_encoding = SJIS', $OFF, "SET app.label = '$table\\t'", 'SET client_encoding = UTF8',
        'RESET standard_conforming_strings', $reads_setting, $standard)),
    [ $reads_setting, $standard ], 'a setting keeps the meaning that it had where it stood');

my $calibration = client(in_sjis($OFF, $escaped, @japanese), 'client_encoding=SJIS', qw(calibrate -));
is_deeply([ @$calibration{qw(statements omitted)} ], [ 3, [] ], 'calibrate reads a file in the same way');

$node->safe_psql('postgres', encode('UTF-8', qq{
    SET client_encoding = UTF8;
    CREATE INDEX ON $table (id);
    SET pg_margin.min_cost = 0; SET pg_margin.error_bound = 1; SET pg_margin.io_error_bound = 1;
    SELECT id FROM $table WHERE id = 1}));
my $report = client('', 'client_encoding=SJIS', 'report');
ok(scalar(grep { $_->{query} =~ /FROM $table WHERE/ } @{ $report->{violations} }), 'report prints UTF-8 too');

done_testing();
