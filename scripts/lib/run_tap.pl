# Usage: run_tap.pl COUNTS_FILE TEST...
# Like prove, and also writes "passed failed skipped" to COUNTS_FILE and shows the logs of failures.
use strict;
use warnings;

use File::Basename qw(basename);
use TAP::Harness;

my ($counts_file, @tests) = @ARGV;

sub logs_of { return glob "$ENV{TESTLOGDIR}/*" . basename($_[0], '.pl') . '*' }

my $results = TAP::Harness->new(
    {   jobs => 2, timer => 1, failures => 1, directives => 1, verbosity => $ENV{VERBOSE} ? 1 : 0,
        exec => [ 'timeout', $ENV{TEST_SECONDS} // 300, $^X ] })->runtests(@tests);
my %parsers = map { $_ => ($results->parsers($_))[0] } @tests;
system 'tail', '-v', '-n', '25', '/dev/null', logs_of($_) for grep { $parsers{$_}->has_problems } @tests;

my ($passed, $failed, $skipped) = (0, 0, 0);
for my $parser (values %parsers) {
    $passed  += $parser->passed - $parser->skipped;
    $skipped += $parser->skipped + ($parser->skip_all ? 1 : 0);
    # A file that dies has failed, even if no assertion has.
    $failed += $parser->failed || 1 if $parser->has_problems;
}

open my $counts, '>', $counts_file or die "cannot write $counts_file: $!\n";
print {$counts} "$passed $failed $skipped\n";
close $counts or die "cannot write $counts_file: $!\n";
