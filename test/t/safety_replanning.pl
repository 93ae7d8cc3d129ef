# Where stock runs a cached plan, our planning leaves no other default, and neither fails nor waits.
use strict;
use warnings;

use MarginFaults qw(log_is_clean);
use Test::More;
use Unnoticed;

my $node = start_resolving_node('replanning', 'autovacuum = off');
my ($wire, $other) = map { Wire->new($node) } 1, 2;

$wire->value(<<'END');
CREATE TABLE orders (id int PRIMARY KEY, tenant int, note text);
INSERT INTO orders SELECT g, CASE WHEN g <= 10 THEN 99 WHEN g % 5000 = 0 THEN 7 ELSE g % 20 / 19 END, 'note' FROM generate_series(1, 50000) g;
CREATE INDEX ON orders (tenant);
CREATE TABLE config AS SELECT 1 AS id;
CREATE FUNCTION configured() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (TABLE config); END';
CREATE FUNCTION mislabelled() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN (TABLE config); END';
CREATE FUNCTION orders_of(int) RETURNS SETOF orders STABLE LANGUAGE sql AS 'SELECT * FROM orders WHERE tenant = $1';
ANALYZE orders;
SET app.tenant = 7; SET app.admin = off; SET lock_timeout = '200ms';
END

sub cache {
    my ($statement, $mode) = (@_, 'observe');
    $wire->value("DEALLOCATE ALL; SET pg_margin.mode = $mode; PREPARE p AS $statement; EXECUTE p; SET pg_margin.mode = resolve");
    return;
}

sub cached_plan { return $wire->value('EXPLAIN (COSTS OFF) EXECUTE p') }

sub force { return $other->value("SELECT pg_margin_force(\$\$$_[0]\$\$, '/*+ SeqScan($_[1]) */')") }

# A new pin may be for any statement.
sub drop_all_plans { return $other->value('SELECT pg_margin_release(' . force('SELECT * FROM orders o WHERE tenant = 1 AND id > 1', 'o') . ')') }

cache(q{SELECT max(note) FROM orders WHERE tenant = current_setting('app.tenant')::int});
$wire->value('SET app.tenant = 0');
like(cached_plan(), qr/Index Scan using orders_tenant_idx/, "a plan that we drop is not made again for another tenant");
for my $mode (qw(observe off)) {
    cache('SELECT max(note) FROM orders WHERE tenant = 7', $mode);
    $wire->value('SET random_page_cost = 1000');
    like(cached_plan(), qr/Index Scan using orders_tenant_idx/, "... or under other settings, if it was made in mode $mode");
    drop_all_plans();
    like(cached_plan(), qr/Index Scan using orders_tenant_idx/, '... however often');
    $wire->value('RESET random_page_cost');
}

$wire->value('SET pg_margin.mode = observe; PREPARE above (int) AS SELECT count(*) FROM config WHERE id > $1;' . 'EXECUTE above (0);' x 7);
$wire->value('SET pg_margin.mode = resolve; SET seq_page_cost = 100; EXECUTE above (0); RESET seq_page_cost;' . 'EXECUTE above (0);' x 7);
is($wire->value(q{SELECT custom_plans FROM pg_prepared_statements WHERE name = 'above'}), 5, '... and a generic plan keeps its cost');

$wire->value(<<'END');
CREATE FUNCTION last_note() RETURNS text STABLE LANGUAGE plpgsql AS $$
BEGIN RETURN (SELECT max(note) FROM orders WHERE tenant = current_setting('app.tenant')::int); END $$;
SET app.tenant = 0;
SELECT FROM pg_margin_explain('SELECT last_note() FROM config', true);
SET app.tenant = 7; SET pg_margin.rescue = off;
SELECT last_note();
END
cmp_ok(pages_of($wire, 'SELECT last_note()'), '<', 50, "a plan that only a trial has cached does not pass for stock's");
$wire->value('RESET pg_margin.rescue');

$wire->value('CREATE FUNCTION copies() RETURNS void LANGUAGE plpgsql AS '
      . q{'BEGIN CREATE TABLE copied AS SELECT * FROM orders WHERE tenant = 7; DROP TABLE copied; END'; SELECT copies(), copies()});
drop_all_plans();
unlike($wire->simple('SELECT copies()'), qr/^error/m, 'a cached command is not taken for the query inside it');

my $GUARDED = q{SELECT count(*) FROM orders WHERE id < 9 AND (current_setting('app.admin')::bool OR tenant = current_setting('app.tenant')::int)};

sub with_failing_estimate {
    $wire->value(q{SET app.admin = on; SET app.tenant = ''});
    like($wire->simple('EXECUTE p'), qr/^row 8$/m, shift);
    return $wire->value('SET app.tenant = 7');
}

cache($GUARDED);
my $pinned = $wire->value("SELECT pg_margin_force(\$\$$GUARDED\$\$, '/*+ SeqScan(orders) */')");
with_failing_estimate('an error in an estimate is not raised');
like(cached_plan(), qr/Seq Scan/, '... and a pin holds from the next call');
$wire->value("SELECT pg_margin_release($pinned)");
with_failing_estimate('... nor after its release');
unlike(cached_plan(), qr/Seq Scan/, '... which holds from the next call too');

$wire->value(<<'END');
CREATE TABLE audit (id int);
CREATE TABLE sink (id int);
CREATE RULE audited AS ON INSERT TO sink DO ALSO INSERT INTO audit VALUES (1);
CREATE FUNCTION guarded() RETURNS bigint STABLE LANGUAGE plpgsql AS $$BEGIN RETURN (
    SELECT count(*) FROM orders WHERE id < 9 AND (current_setting('app.admin')::bool OR tenant = current_setting('app.tenant')::int)); END $$;
CREATE FUNCTION logs() RETURNS void LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (1); END';
CREATE FUNCTION logged() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN PERFORM logs(); RETURN 7; END';
CREATE FUNCTION slow() RETURNS int STABLE LANGUAGE plpgsql AS $$BEGIN PERFORM pg_sleep(current_setting('app.pause')::int); RETURN 7; END $$;
CREATE FUNCTION since(timestamptz) RETURNS boolean STABLE LANGUAGE sql AS $$SELECT $1 >= '2020-01-01'$$;
SET app.pause = 0; SET TimeZone = 'UTC';
END
cache("INSERT INTO sink $GUARDED");
$wire->value(q{SET app.tenant = ''});
like($wire->simple('EXECUTE p'), qr/^tag INSERT 0 1/m, '... nor for a statement that a rule has made two of');

my $RULED = 'INSERT INTO sink SELECT id FROM orders WHERE tenant = 7';
$wire->value('ALTER TABLE sink DISABLE RULE audited');
$pinned = force($RULED, 'orders');
$wire->value('ALTER TABLE sink ENABLE RULE audited');
cache($RULED, 'off');
like(cached_plan(), qr/Seq Scan on orders/, '... which a pin reaches all the same');
$wire->value("SELECT pg_margin_release($pinned)");

$wire->value(q{SET app.tenant = 7; SET pg_margin.mode = observe; SELECT guarded(); SET pg_margin.mode = resolve; SET app.tenant = ''});
$wire->simple(q{SELECT FROM pg_margin_explain('SELECT guarded() FROM config', true)});
like($wire->simple('SELECT guarded()'), qr/^row 8$/m, '... nor after a trial has called the statement');
$wire->value('SET app.tenant = 7');

my $LOGGED = q{SELECT count(*) FROM orders WHERE id < 9 AND (note <> '' OR tenant = logged())};
cache($LOGGED);
my $logged = $wire->value('SELECT count(*) FROM audit');
$wire->value('EXECUTE p; EXECUTE p');
is($wire->value('SELECT count(*) FROM audit'), $logged, "an estimate's write is not repeated");

cache(q{SELECT count(*) FROM orders WHERE id < 9 AND (note <> '' OR tenant = slow())});
$wire->value(q{SET app.pause = 60; SET statement_timeout = '5s'});
like($wire->simple('EXECUTE p'), qr/^row 8$/m, 'a slow estimate causes no timeout');
$wire->value('SET app.pause = 0; RESET statement_timeout');

cache(q{SELECT count(*) FROM orders WHERE id < 50 AND since(timestamptz '2020-01-01 00:00+00' + (id - 25) * interval '1 hour')});
$wire->value(q{SET TimeZone = 'Asia/Tokyo'});
is($wire->value('EXECUTE p'), 25, "an inlined function keeps the meaning that it has in stock's plan");

# The planner's first estimate waits in pause(), while a function that it has inlined is replaced.
$wire->value(<<'END');
CREATE FUNCTION dated(note text) RETURNS text IMMUTABLE LANGUAGE sql AS $$SELECT 'old ' || note$$;
CREATE FUNCTION shown(note text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT dated(note)';
CREATE FUNCTION pause() RETURNS int STABLE COST 0.01 LANGUAGE plpgsql AS $$
BEGIN
    WHILE current_setting('app.tenant') = '0' AND pg_get_functiondef('dated'::regproc) LIKE '%old%' LOOP
        BEGIN
            PERFORM pg_sleep(0.01) FROM config;
            RAISE 'to lock the table anew, and so read the news';
        EXCEPTION WHEN raise_exception THEN
        END;
    END LOOP;
    RETURN (SELECT current_setting('app.tenant')::int FROM config);
END $$;
END
cache('SELECT max(shown(note)) FROM orders WHERE tenant = pause()');
$wire->start('SET app.tenant = 0; EXPLAIN EXECUTE p; SET app.tenant = 7');
$node->poll_query_until('postgres', "SELECT wait_event = 'PgSleep' FROM pg_stat_activity WHERE pid = $wire->{pid}") or die 'it does not plan';
$other->value(q{CREATE OR REPLACE FUNCTION dated(note text) RETURNS text IMMUTABLE LANGUAGE sql AS $$SELECT 'new ' || note$$});
$wire->reply;
is($wire->value('EXECUTE p'), 'new note', 'a plan that goes out of date meanwhile is not kept');

sub with_config_locked {
    my ($statement, $name) = @_;
    $other->value('BEGIN; LOCK config');
    like($wire->simple($statement), qr/^tag SELECT 1\z/m, $name);
    return $other->value('COMMIT');
}

my $UNREACHED = q{(note <> '' OR id = configured())};
cache("SELECT count(*) FROM orders WHERE id < 9 AND $UNREACHED");
with_config_locked('EXECUTE p', 'an estimate does not wait for a lock');
cache('SELECT count(*) FROM orders WHERE id < 9 AND tenant > mislabelled()');
with_config_locked('EXECUTE p', '... nor does a constant');

# ---- A verdict in a generic plan's place ----

sub settle {
    my $statement = shift;
    $wire->value("DEALLOCATE ALL; SELECT pg_margin_reset(); PREPARE p (int) AS $statement");
    $wire->value("EXECUTE p($_)") for (1) x 8, (99) x 8;
    return $wire->value('SELECT generic_plans > 8 FROM pg_prepared_statements') eq 't' && steered_calls($wire) || die 'no verdict';
}

settle("SELECT id FROM orders WHERE tenant = \$1 AND $UNREACHED ORDER BY id DESC LIMIT 1");
with_config_locked('EXECUTE p(99)', "nor does a verdict's");
cmp_ok(pages_of($wire, 'EXECUTE p(99)'), '<', 50, '... which stays');

settle(q{SELECT id FROM orders WHERE tenant = $1 AND (note <> '' OR id = slow()) ORDER BY id DESC LIMIT 1});
$wire->value(q{SET app.pause = 60; SET statement_timeout = '5s'});
like($wire->simple('EXECUTE p(99)'), qr/^row 10$/m, "a verdict's slow estimate causes no timeout");
like($wire->simple('DO $$BEGIN FOR i IN 1..200 LOOP EXECUTE $q$EXECUTE p(99)$q$; END LOOP; PERFORM pg_sleep(1.5); END$$'),
    qr/^tag DO\z/, '... however often one statement calls it');
$wire->value('SET app.pause = 0; RESET statement_timeout');

$wire->value('CREATE TEMP TABLE unrelated ()');
settle('SELECT note FROM orders_of($1) ORDER BY id DESC LIMIT 1');
$wire->value(q{CREATE TEMP TABLE orders (LIKE orders INCLUDING ALL); INSERT INTO orders SELECT id, tenant, 'temp' FROM public.orders; ANALYZE orders});
is($wire->value('EXECUTE p(99)'), 'note', "a verdict reads the generic plan's table, though another now has its name");

$wire->value(<<'END');
CREATE TABLE stage (body text);
ALTER TABLE stage ALTER body SET STORAGE EXTERNAL;
ALTER TABLE stage SET (toast_tuple_target = 128);
CREATE FUNCTION finds(length int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE wanted text;
BEGIN
    INSERT INTO stage VALUES (repeat('x', length));
    SELECT body INTO wanted FROM stage;
    TRUNCATE stage;
    RETURN (SELECT count(*) FROM public.orders WHERE id < 9 AND tenant > 0 AND note = wanted);
END $$;
SELECT finds(1) FROM generate_series(1, 8);
END
is($wire->simple('SELECT finds(2030)'), "columns 1\nrow 0\ntag SELECT 1", 'a value that stock never fetches is not fetched');

log_is_clean($node);
done_testing;
