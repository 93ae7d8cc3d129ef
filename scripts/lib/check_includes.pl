# Fails on an include that points the wrong way: a folder may include only those before it, and no
# file may come back to itself or its own header.
use strict;
use warnings;

my %folders = (
    border => [''],
    core   => [qw(plan race memory policy api)],
    shim   => [qw(base store statement plan rewrite planner safety advice trial driver request hooks worker sql)]);

my $faults = 0;
for my $side (sort keys %folders) {
    my $place = 0;
    my %rank  = map { $_ => ++$place } @{ $folders{$side} };
    for my $file (grep { /\.(c|cpp|h)$/ } glob "src/$side/* src/$side/*/*") {
        my $own = $rank{ $file =~ m{^src/\w+/(\w+)/} ? $1 : '' } or die "$file is in no known folder\n";
        open my $source, '<', $file or die "$file: $!\n";
        while (my $line = <$source>) {
            my ($header) = $line =~ /^#\s*include "(.*)"/ or next;
            my ($other, $folder) = split m{/}, $header;
            my $is_postgres = !-e "src/$header" && $header !~ /^\./ && !-e ($file =~ s{[^/]+$}{$header}r);
            next if $other eq 'border' || ($is_postgres && $side eq 'shim');
            next if $other eq $side && ($rank{$folder} // $own + 1) <= $own;
            print "$file:$.: may not include $header\n";
            $faults++;
        }
        close $source;
    }
}

my %includes;
for my $file (grep { /\.(c|cpp|h)$/ } glob 'src/*/* src/*/*/*') {
    my $module = $file =~ s{^src/|\.\w+$}{}gr;
    open my $source, '<', $file or die "$file: $!\n";
    push @{ $includes{$module} }, grep { $_ ne $module } map { /^#\s*include "(.*)\.h"/ } <$source>;
    close $source;
}

my %is_done;

sub follow {
    my ($module, @path) = @_;
    if (my ($start) = grep { $path[$_] eq $module } 0 .. $#path) {
        print 'include cycle: ', join(' -> ', @path[ $start .. $#path ], $module), "\n";
        $faults++;
    }
    elsif (!$is_done{$module}) {
        follow($_, @path, $module) for @{ $includes{$module} // [] };
        $is_done{$module} = 1;
    }
    return;
}
follow($_) for sort keys %includes;
exit($faults > 0);
