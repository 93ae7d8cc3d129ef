# Usage: compare.pl STOCK_FILE RESULT_FILE
# Compares psql's output for one of PostgreSQL's tests with stock's, but for plans, the order that
# ORDER BY leaves open, and the results in open_results.txt. Prints the difference and fails if there is one.
use strict;
use warnings;
use File::Basename qw(basename dirname);
use File::Temp;

my ($stock_file, $result_file) = @ARGV;
my $test = basename($result_file, '.out');

sub read_file {
    my ($path) = @_;
    open my $file, '<', $path or die "$path: $!\n";
    local $/;
    return scalar <$file>;
}

my @open_results = read_file(dirname(__FILE__) . '/open_results.txt') =~ /^\Q$test\E: (.+)$/mg;

# The last statement that psql echoed in this text, on one line.
sub last_statement {
    my ($text) = @_;
    $text =~ s/--.*//g;
    $text =~ s/^(?:NOTICE|INFO|WARNING|ERROR|DETAIL|HINT|CONTEXT|QUERY|LINE \d+):.*//mg;
    $text =~ s/;(?=\s*\$\$)//g;    # it ends a quoted statement
    my ($statement) = reverse grep { /\S/ } split /;\s*$/m, $text;
    return join ' ', split ' ', $statement // '';
}

# The positions of the ORDER BY keys. If one is not a column, ties cannot be seen, so all columns count.
sub sort_columns {
    my ($statement, $header) = @_;
    1 while $statement =~ s/\([^()]*\)/#/g;
    my ($keys) = lc($statement) =~ /\border by (.*?)(?: (?:limit|offset|fetch|for) |$)/ or return;
    my @names = map { lc s/^ +| +$//gr } split /\|/, $header;
    my @columns;
    for my $key (split / ?, ?/, $keys) {
        my ($name) = $key =~ /^(?:\w+\.)?(\w+)(?: (?:asc|desc|nulls|using|collate)\b.*| ?)$/ or return 0 .. $#names;
        my @matches = $name =~ /^\d+$/ ? $name - 1 : grep { $names[$_] eq $name } 0 .. $#names;
        return 0 .. $#names if @matches != 1;
        push @columns, @matches;
    }
    return @columns;
}

# Sorts each run of rows that are equal in these columns. A "+" continues a row on the next line.
sub sort_ties {
    my ($rows, @columns) = @_;
    my (@runs, $previous);
    for my $row ($rows =~ /((?:.*\+(?:\|.*)?\n)*.*\n)/g) {
        my $key = join '|', map { $_ // '' } (split /\| /, $row)[@columns];
        push @runs, [] if !defined $previous || $key ne $previous;
        push @{ $runs[-1] }, $row;
        $previous = $key;
    }
    return join '', map { sort @$_ } @runs;
}

sub normal_table {
    my ($statement, $header, $rows, $count) = @_;
    return "(a plan)\n" if $header =~ /^ *(?:QUERY PLAN|explain_\w+) *$/;
    return "(an open result)\n" if grep { index($statement, $_) >= 0 } @open_results;
    return $header . sort_ties($rows, sort_columns($statement, $header)) . $count;
}

sub normal_file {
    my ($path) = @_;
    my @lines = split /^/, read_file($path);
    my ($normal, $text) = ('', '');
    while (defined(my $line = shift @lines)) {
        my $end = 1;
        if ($line =~ /^ / && @lines && $lines[0] =~ /^---[-+]*$/) {
            $end++ while $end < @lines && $lines[$end] =~ /^ /;
            if ($end < @lines && $lines[$end] =~ /^\(\d+ rows?\)$/) {
                my (undef, @rows) = splice @lines, 0, $end;
                $normal .= $text . normal_table(last_statement($text), $line, join('', @rows), shift @lines);
                $text = '';
                next;
            }
        }
        $text .= $line;
    }
    my $file = File::Temp->new;
    print {$file} $normal, $text;
    close $file or die "$file: $!\n";
    return $file;
}

exit 0 if read_file($stock_file) eq read_file($result_file);
my @files = map { normal_file($_) } $stock_file, $result_file;
exit(system(qw(diff -a -U 8 --label), $stock_file, '--label', $result_file, @files) != 0);
