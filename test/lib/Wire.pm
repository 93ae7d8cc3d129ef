# A connection to a test's own server that shows each message of a reply, as libpq does not.
package Wire;

use strict;
use warnings;

use IO::Socket::UNIX;

sub new {
    my ($class, $node) = @_;
    my $user   = $node->safe_psql('postgres', 'SELECT current_user');
    my $socket = IO::Socket::UNIX->new(Peer => $node->host . '/.s.PGSQL.' . $node->port) or die "cannot connect: $!";
    my $self   = bless { socket => $socket }, $class;
    $self->put('', pack('N', 3 << 16) . "user\0$user\0database\0postgres\0\0")->reply;
    $self->{pid} = $self->value('SELECT pg_backend_pid()');
    return $self;
}

sub put {
    my ($self, $type, $body) = @_;
    print { $self->{socket} } $type, pack('N', 4 + length $body), $body;
    return $self;
}

sub take {
    my ($self, $length) = @_;
    read($self->{socket}, my $bytes, $length) == $length or die 'the server closed the connection';
    return $bytes;
}

sub columns_of {
    my ($count, $rest) = unpack 'n a*', shift;
    my @columns;
    for (1 .. $count) {
        my $length = unpack 'l>', substr $rest, 0, 4, '';
        push @columns, $length < 0 ? 'NULL' : substr $rest, 0, $length, '';
    }
    return join '|', @columns;
}

# One message as a line of text. Undefined for ReadyForQuery, and empty for those of no interest.
sub next_line {
    my $self = shift;
    my ($type, $length) = unpack 'a N', $self->take(5);
    my $body = $self->take($length - 4);
    $self->{last_type} = $type;
    my %text = (
        T => sub { 'columns ' . unpack 'n', $body },
        D => sub { 'row ' . columns_of($body) },
        d => sub { 'copy ' . $body =~ s/\n//r },
        C => sub { 'tag ' . unpack 'Z*', $body },
        s => sub { 'suspended' },
        N => sub { 'notice ' . ($body =~ /\0M([^\0]*)/)[0] },
        E => sub { 'error ' . ($body =~ /\0M([^\0]*)/)[0] },
        Z => sub { undef });
    return $text{$type} ? $text{$type}->() : '';
}

sub reply {
    my $self = shift;
    my @lines;
    while (defined(my $line = $self->next_line)) {
        push @lines, $line if $line ne '';
    }
    return join "\n", @lines;
}

sub start  { return $_[0]->put('Q', "$_[1]\0") }
sub simple { return $_[0]->start($_[1])->reply }

# Parse, Bind, Describe, and an Execute for each count. 0 asks for all rows.
sub extended {
    my ($self, $sql, $values, @counts) = @_;
    $self->put('P', "\0$sql\0\0\0");
    $self->put('B', "\0\0" . pack('n n (N/a*)*', 0, scalar @{$values}, @{$values}) . "\0\0");
    $self->put('D', "P\0");
    $self->put('E', "\0" . pack 'N', $_) for @counts;
    return $self->put('S', '')->reply;
}

# Opens a portal with a name, and fetches that many rows.
sub open_portal {
    my ($self, $name, $sql, $count, @values) = @_;
    $self->put('P', "\0$sql\0\0\0");
    $self->put('B', "$name\0\0" . pack('n n (N/a*)*', 0, scalar @values, @values) . "\0\0");
    return $self->fetch($name, $count);
}

sub fetch {
    my ($self, $name, $count) = @_;
    $self->put('E', "$name\0" . pack 'N', $count);
    return $self->put('S', '')->reply;
}

# Calls $meanwhile between Bind, which plans and gives a SELECT its snapshot, and Execute.
sub interrupted {
    my ($self, $sql, $meanwhile) = @_;
    $self->put('P', "\0$sql\0\0\0")->put('B', "\0" x 8)->put('D', "P\0")->put('H', '');
    my $line = $self->next_line;
    $line = $self->next_line until $self->{last_type} =~ /[TnE]/;
    $meanwhile->();
    my $reply = $self->put('E', "\0" x 5)->put('S', '')->reply;
    return $line =~ /^error/ ? $line : $reply;
}

# The rows alone. Dies on an error.
sub value {
    my ($self, $sql) = @_;
    my $reply = $self->simple($sql);
    die "$reply\nin: $sql" if $reply =~ /^error /m;
    return join "\n", $reply =~ /^row (.*)/mg;
}

1;
