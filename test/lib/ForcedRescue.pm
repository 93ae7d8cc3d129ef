# Small tables on which every statement has a rival, for tests that force a rescue.
package ForcedRescue;

use strict;
use warnings;

use Exporter 'import';
use MarginTest;
use Wire;

our @EXPORT = qw(start_rescue_node rescued_at on_stock act ACTING);

# Every plan comes to item 7, and calls the action that is set for it.
use constant ACTING => 'SELECT id FROM items WHERE id < 10 AND acts(id) ORDER BY id';

my $SCHEMA = <<'END';
CREATE TABLE items (id int PRIMARY KEY, kind int NOT NULL, note text NOT NULL);
INSERT INTO items SELECT g, g % 50, rpad(md5(g::text), 100, '.') FROM generate_series(1, 3000) AS g;
CREATE INDEX ON items (kind);
CREATE TABLE kinds (kind int PRIMARY KEY, name text NOT NULL);
INSERT INTO kinds SELECT g, 'kind ' || g FROM generate_series(0, 49) AS g;
VACUUM ANALYZE items, kinds;

-- A trial is recognised by its silence: on a standby everything is read-only.
CREATE FUNCTION acts(id int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
BEGIN
    IF id = 7 THEN
        EXECUTE coalesce(nullif(current_setting(CASE current_setting('log_min_messages')
            WHEN 'fatal' THEN 'test.in_trial' ELSE 'test.for_real' END, true), ''), 'SELECT');
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION say(message text) RETURNS void STABLE LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '%', message;
END $$;
END

sub start_rescue_node {
    my ($name, @settings) = @_;
    my $node = start_node(
        $name, 'pg_margin.mode = resolve', 'pg_margin.min_cost = 1000000000',
        'pg_margin.min_duration = 1h', 'pg_margin.trial_budget = 10min', 'pg_margin.search_budget = 10min',
        @settings);
    $node->safe_psql('postgres', $SCHEMA);
    return $node;
}

# Sets the SQL that acts() runs.
sub act {
    my ($wire, %sql) = @_;
    $wire->value("SET test.$_ = \$sql\$" . ($sql{$_} // '') . '$sql$') for qw(in_trial for_real);
    return;
}

sub reply_to {
    my ($wire, $request) = @_;
    return ref $request ? $wire->extended(@{$request}) : $wire->simple($request);
}

# The reply, and how many rescues there were. A request is SQL, or the arguments of extended().
sub rescued_at {
    my ($wire, $step, $request) = @_;
    $wire->value("SELECT pg_margin_reset(); SET pg_margin.debug_rescue_at = $step");
    my $reply = reply_to($wire, $request);
    return ($reply, $wire->value('RESET pg_margin.debug_rescue_at; SELECT rescues FROM pg_margin_status'));
}

sub on_stock {
    my ($wire, $request) = @_;
    $wire->value('SET pg_margin.mode = off');
    my $reply = reply_to($wire, $request);
    $wire->value('RESET pg_margin.mode');
    return $reply;
}

1;
