# Usage: perl traffic_script.pl FOLDER literals|prepared
# Prints the psql script that sends a traffic folder's calls. For each statement of a call, psql
# prints its time and then "Call NUMBER SQLSTATE". A statement ends at a semicolon that ends a line.
use strict;
use warnings;

my ($folder, $form) = @ARGV;
my $calls_without_parameters = 12;
my $calls_before_change      = 20;

sub lines_of {
    my ($file) = @_;
    open my $handle, '<', "$folder/$file" or die "cannot read $folder/$file: $!\n";
    my @lines = map { s/\r?\n//r } <$handle>;
    close $handle;
    return @lines;
}

sub literal {
    my ($value) = @_;
    return "'" . ($value =~ s/'/''/gr) . "'";
}

sub list {
    my ($value) = @_;
    return join ', ', map { /^-?\d+$/ ? $_ : literal($_) } split /\s*,\s*/, $value;
}

# Returns the text to send, and the arguments for the parameters that are left in it.
sub fill_in {
    my ($statement, $values) = @_;
    my (@arguments, %position);
    my $replace = sub {
        my ($number) = @_;
        my $value = $values->[ $number - 1 ] // die "$folder/params.tsv has no value for \$$number\n";
        return list($value)    if $value =~ /,/;
        return literal($value) if $form eq 'literals';
        return '$' . ($position{$number} //= push @arguments, literal($value));
    };
    my $text = $statement =~ s/\$(\d+)/$replace->($1)/ger;
    return ($text, @arguments);
}

my %prepared;

# As in a driver's statement cache, the first call that sends a text prepares it.
sub commands {
    my ($text, @arguments) = @_;
    return $text if $form eq 'literals';
    my $known = $prepared{$text};
    my $name  = $known // 'statement_' . keys %prepared;
    $prepared{$text} = $name;
    return ($known ? () : "PREPARE $name AS $text",
        "EXECUTE $name" . (@arguments ? '(' . join(', ', @arguments) . ')' : ''));
}

my @statements = grep { /\S/ } split /;[ \t]*$/m, join "\n", grep { !/^--/ } lines_of('query.sql');
my @calls =
  -e "$folder/params.tsv"
  ? map { [ split /\t/, $_, -1 ] } lines_of('params.tsv')
  : ([]) x $calls_without_parameters;

for my $call (1 .. @calls) {
    print "BEGIN;\n\\timing on\n";
    print "$_;\n\\echo Call $call :SQLSTATE\n" for map { commands(fill_in($_, $calls[ $call - 1 ])) } @statements;
    print "\\timing off\nROLLBACK;\n";
    next if $call != $calls_before_change || !-e "$folder/change.sql";
    print q{\! PGOPTIONS= psql -X -q -v ON_ERROR_STOP=1 -o /dev/null -f "$CHANGE" || echo Failed}, "\n";
}
