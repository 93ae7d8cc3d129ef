# Each plan's pg_hint_plan hint says what EXPLAIN says of that plan.
use strict;
use warnings;

use JSON::PP;
use MarginTest;
use Test::More;

my $node = start_node('hints');
$node->safe_psql('postgres', <<'END');
CREATE TABLE a (id int PRIMARY KEY, b_id int, note text);
CREATE TABLE b (id int PRIMARY KEY, c_id int, note text);
CREATE TABLE c (id int PRIMARY KEY, note text);
INSERT INTO a SELECT g, g % 2000, g FROM generate_series(1, 10000) g;
INSERT INTO b SELECT g, g % 500, g FROM generate_series(1, 2000) g;
INSERT INTO c SELECT g, g FROM generate_series(1, 500) g;
CREATE INDEX a_b ON a (b_id);
CREATE INDEX "Odd ""index""" ON b (c_id);
VACUUM ANALYZE;
END

sub plans {
    my $query = shift;
    return @{ decode_json($node->safe_psql('postgres', "SELECT json_agg(e) FROM pg_margin_explain(\$\$$query\$\$) e")) };
}

my $NAME    = qr/\w+|"(?:[^"]|"")*"/;
my %KEYWORD = (
    'Seq Scan' => 'SeqScan', 'Index Scan' => 'IndexScan', 'Index Only Scan' => 'IndexOnlyScan',
    'Bitmap Heap Scan' => 'BitmapScan', 'Nested Loop' => 'NestLoop', 'Hash' => 'HashJoin', 'Merge' => 'MergeJoin');

# Takes the first node off EXPLAIN's lines, adds its hints, and returns its join order.
sub read_node {
    my ($lines, $hints) = @_;
    my ($indent, $line) = (shift @$lines) =~ /^( *)(?:->  )?(.*)/;
    my @inputs;
    push @inputs, read_node($lines, $hints) while @$lines && $lines->[0] =~ /^$indent /;

    return $1 if $line =~ /^Bitmap Index Scan on ($NAME)/;
    if (my ($scan, $index, $table, $alias) = $line =~ /^(.* Scan)(?: Backward)?(?: using ($NAME))? on ($NAME)(?: ($NAME))?/) {
        push @$hints, "$KEYWORD{$scan}(" . join(' ', $alias // $table, $index // @inputs) . ')';
        return $alias // $table;
    }
    return "@inputs" unless $line =~ /^(Nested Loop|Hash(?=.* Join)|Merge(?=.* Join))/;
    push @$hints, "$KEYWORD{$1}(" . join(' ', sort "@inputs" =~ /$NAME/g) . ')';
    return "(@inputs)";
}

sub hints_from_plan {
    my @lines = grep { /\(cost=/ } split /\n/, shift;
    my $order = read_node(\@lines, \my @hints);
    return join ' ', sort @hints, $order =~ /^\(/ ? "Leading($order)" : ();
}

sub hints_from_comment {
    my ($body) = shift =~ m{^/\*\+ (.*) \*/$} or return 'not a hint comment';
    return join ' ', sort map { s/^(NestLoop|\w+Join)\((.*)\)$/"$1(" . join(' ', sort "$2" =~ m{$NAME}g) . ')'/er } split /(?<=\)) (?=\w+\()/, $body;
}

my %seen;
for my $query (
    'SELECT id FROM a WHERE id < 100',
    'SELECT * FROM a WHERE id < 100 OR b_id = 7',
    'SELECT * FROM a JOIN b ON b.id = a.b_id JOIN c ON c.id = b.c_id WHERE c.id < 10',
    'SELECT * FROM b "The B" LEFT JOIN a "x""y" ON "x""y".b_id = "The B".id WHERE "The B".c_id = 3',
    'SELECT * FROM c WHERE id < 30 AND EXISTS (SELECT FROM b WHERE b.c_id = c.id AND b.note <> c.note) ORDER BY id LIMIT 3')
{
    my @plans = plans($query);
    is_deeply [ map { hints_from_comment($_->{hint}) } @plans ], [ map { hints_from_plan($_->{plan}) } @plans ],
      @plans . " plans of $query";
    $seen{$_}++ for map { $_->{hint} =~ /(\w+)\(/g } @plans;
}
is join(' ', grep { !$seen{$_} } 'Leading', sort values %KEYWORD), '', 'they have every kind of hint between them';

is join('', map { $_->{hint} // '' } plans('SELECT * FROM a "*/ DROP" WHERE id < 100')), '',
  'a name that would end the comment gets no hint';

done_testing;
