# A headless Chromium, driven by the DevTools protocol over a pair of pipes. It opens no port, and
# can resolve no host's name.
package Browser;

use strict;
use warnings;

use File::Temp ();
use IPC::Run ();
use JSON::PP ();

my $json = JSON::PP->new->utf8->allow_nonref;

# $command is the program and any options of its own.
sub new {
    my ($class, $command) = @_;
    my $self = bless { id => 0, in => '', out => '', log => '', events => [], profile => File::Temp->newdir }, $class;
    my @options = (
        qw(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
          --disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe),
        '--host-resolver-rules=MAP * ~NOTFOUND', "--user-data-dir=$self->{profile}");
    $self->{process} = IPC::Run::start([ split(' ', $command), @options ],
        '<', \undef, '&>', \$self->{log}, '3<', \$self->{in}, '4>', \$self->{out});
    $self->call('Browser.grantPermissions', permissions => [qw(clipboardReadWrite clipboardSanitizedWrite)]);
    my $tab = $self->call('Target.createTarget', url => 'about:blank')->{targetId};
    $self->{session} = $self->call('Target.attachToTarget', targetId => $tab, flatten => \1)->{sessionId};
    $self->call($_) for qw(Page.enable Runtime.enable Log.enable);
    $self->call('Emulation.setFocusEmulationEnabled', enabled => \1);
    $self->resize(1280);
    return $self;
}

sub receive {
    my $self = shift;
    while (index($self->{out}, "\0") < 0) {
        die "the browser has gone: $self->{log}" unless $self->{process}->pumpable;
        $self->{process}->pump;
    }
    my $message = $json->decode(substr($self->{out}, 0, index($self->{out}, "\0") + 1, '') =~ s/\0//r);
    push @{ $self->{events} }, $message if $message->{method};
    return $message;
}

sub call {
    my ($self, $method, %parameters) = @_;
    my %session = $self->{session} ? (sessionId => $self->{session}) : ();
    $self->{in} .= $json->encode({ id => ++$self->{id}, method => $method, params => \%parameters, %session }) . "\0";
    my $answer = {};
    $answer = $self->receive until ($answer->{id} // 0) == $self->{id};
    die "$method: $answer->{error}{message}" if $answer->{error};
    return $answer->{result};
}

sub events_named {
    my ($self, $name) = @_;
    return map { $_->{params} } grep { $_->{method} eq $name } @{ $self->{events} };
}

# Calls a method, and waits for the page that it loads.
sub load {
    my ($self, @call) = @_;
    my $loads = $self->events_named('Page.loadEventFired');
    $self->call(@call);
    $self->receive until $self->events_named('Page.loadEventFired') > $loads;
    return;
}

sub visit { return $_[0]->load('Page.navigate', url => "file://$_[1]") }

sub resize {
    my ($self, $width, $height) = @_;
    return $self->call('Emulation.setDeviceMetricsOverride',
        width => 0 + $width, height => 0 + ($height // 900), deviceScaleFactor => 1, mobile => \0);
}

# The value of an expression or of its promise. It can use all(selector), which returns an array.
sub js {
    my ($self, $expression) = @_;
    my $answer = $self->call('Runtime.evaluate', returnByValue => \1, awaitPromise => \1,
        expression => "(async all => $expression)(selector => [...document.querySelectorAll(selector)])");
    die "$expression: $answer->{result}{description}" if $answer->{exceptionDetails};
    return $answer->{result}{value};
}

sub wait_for {
    my ($self, $condition) = @_;
    return $self->js("{ while (!($condition)) await new Promise(go => setTimeout(go, 10)); }");
}

# What a reader sees in each element that matches.
sub texts { return @{ $_[0]->js('all(' . $json->encode($_[1]) . ').map(node => node.innerText.replaceAll("\u00a0", " "))') } }

sub text { return join "\n", texts(@_) }

# With the mouse, on the first element that matches.
sub click {
    my ($self, $selector, $clicks) = @_;
    my $place = $self->js('{ const node = all(' . $json->encode($selector) . ')[0];'
          . ' node.scrollIntoView({block: "center"}); const box = node.getBoundingClientRect();'
          . ' return {x: box.x + box.width / 2, y: box.y + box.height / 2}; }');
    $self->call('Input.dispatchMouseEvent', type => $_, button => 'left', clickCount => $clicks // 1, %$place)
      for qw(mousePressed mouseReleased);
    return;
}

# Replaces what is in the field.
sub type {
    my ($self, $selector, $text) = @_;
    $self->js('{ const field = all(' . $json->encode($selector) . ')[0]; field.focus(); field.select(); }');
    return $self->call('Input.insertText', text => $text);
}

# Uncaught exceptions, and what the console shows, such as a request that was refused.
sub errors {
    my $self = shift;
    return (map({ $_->{exceptionDetails}{exception}{description} } $self->events_named('Runtime.exceptionThrown')),
        map { $_->{entry}{text} } grep { $_->{entry}{level} eq 'error' } $self->events_named('Log.entryAdded'));
}

# It exits when its pipe is closed.
sub DESTROY {
    my $self = shift;
    local ($?, $@);
    $self->{process}->finish if $self->{process};
    return;
}

1;
