# The views show the texts of a database in another encoding, with ? for what has no equivalent.
use strict;
use warnings;

use MarginTest;
use Test::More;

my $node = start_node('encodings', 'pg_margin.min_cost = 0', 'pg_margin.mode = observe');

sub sql {
    my ($database, $sql) = @_;
    local $ENV{PGCLIENTENCODING} = 'UTF8';
    return $node->safe_psql($database, $sql);
}

my %words = (UTF8 => 'café чай 茶', LATIN1 => 'café', WIN1251 => 'чай', EUC_JP => '茶', SQL_ASCII => 'café');
for my $encoding (sort keys %words) {
    sql('postgres', qq{CREATE DATABASE "$encoding" ENCODING '$encoding' TEMPLATE template0});
    sql($encoding, <<"END");
CREATE EXTENSION pg_margin;
CREATE TABLE drinks (name text PRIMARY KEY);
PREPARE q (text, text) AS SELECT FROM drinks AS "$words{$encoding}" WHERE name IN (\$1, \$2);
EXECUTE q ('$words{$encoding}', NULL);
END
}

# The alias in the statement, and its parameters.
sub seen {
    my ($reader, $writer) = @_;
    return sql($reader, <<"END");
SELECT substring(query FROM '"(.*)"'), parameters[1], parameters[2] IS NULL
FROM pg_margin_variants() JOIN pg_database ON oid = dbid WHERE datname = '$writer' AND parameters IS NOT NULL
END
}

my @cases = (
    (map { [ 'UTF8', $_, $words{$_} ] } sort keys %words),
    [ 'LATIN1',    'UTF8',      'café ??? ?' ],
    [ 'WIN1251',   'UTF8',      'caf? чай ?' ],
    [ 'WIN1251',   'LATIN1',    'caf?' ],
    [ 'EUC_JP',    'WIN1251',   'чай' ],
    [ 'SQL_ASCII', 'LATIN1',    'caf?' ],
    [ 'SQL_ASCII', 'SQL_ASCII', 'café' ]);
for my $case (@cases) {
    my ($reader, $writer, $word) = @$case;
    is(seen($reader, $writer), "$word|$word|t", "$reader reads $writer");
}

$node->safe_psql('SQL_ASCII', <<"END");
SET client_encoding = SQL_ASCII;
SELECT pg_margin_reset();
PREPARE q (text, text) AS SELECT FROM drinks AS "caf\xe9s" WHERE name IN (\$1, \$2);
EXECUTE q ('caf\xe9', NULL);
END
is(seen('UTF8', 'SQL_ASCII'), 'caf?s|caf?|t', 'bytes in no known encoding become ?');

done_testing();
