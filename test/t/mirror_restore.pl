# Pins and controls come through a dump by name, wait for what they need, and trouble no other tool.
use strict;
use warnings;

use Detour;
use MarginFaults qw(log_is_clean);
use Mirror;
use PostgreSQL::Test::Utils;
use Test::More;

my $source = start_detour_node('source', 'wal_level = logical');
my $target = start_detour_node('target');

sub sql { return $source->safe_psql('postgres', shift) }

sub waiting {
    return $target->safe_psql(shift, q{SELECT pg_margin_sync(); SELECT waiting FROM pg_margin_mirror WHERE waiting <> '' ORDER BY 1});
}

# ---- Logical replication ----

sql(q{CREATE PUBLICATION everything FOR ALL TABLES; SELECT pg_create_logical_replication_slot('slot', 'pgoutput')});
sql('CREATE ROLE clerk LOGIN; CREATE ROLE other LOGIN');
pin($source, $_) for qw(a b gone);
pin($source, 'clerk', 'SET ROLE clerk;');
operate($source, 'b',    'pg_margin_pin(queryid, any_constants => true)');
operate($source, 'gone', 'pg_margin_release(queryid)');
learn($source, statement($_)) for qw(excluded rejected);
operate($source, 'excluded', 'pg_margin_exclude(queryid)');
operate($source, 'rejected', 'pg_margin_reject(queryid)');
sql('SELECT pg_margin_reset(); SELECT pg_margin_exclude(1)');
is( sql(q{SELECT count(*) FROM pg_logical_slot_get_binary_changes('slot', NULL, NULL, 'proto_version', '1',
                                                                  'publication_names', 'everything')}),
    0, 'a publication FOR ALL TABLES sends nothing of the mirror');
sql(q{SELECT pg_drop_replication_slot('slot'); DROP PUBLICATION everything});

# ---- Ordinary roles ----

sql('GRANT SELECT ON ALL TABLES IN SCHEMA public TO other');
is(sql('SET ROLE clerk; SELECT role FROM pg_margin_mirror'), 'clerk', 'a role sees only its own rows');
is(sql('SET ROLE pg_monitor; SELECT count(*) FROM pg_margin_mirror'), 6, '... and pg_monitor all');
like(errors_of($source, "SET ROLE other; $_"), qr/permission denied/, "it may not run $_")
  for 'TABLE _pg_margin.mirror', 'SELECT _pg_margin.mirrored()', 'SELECT pg_margin_sync()';
like(errors_of($source, q{SET ROLE other; INSERT INTO _pg_margin.inbox VALUES ('pin', 'clerk')}),
    qr/^WARNING:  a pin or control of pg_margin was not restored$/, '... or restore a pin');
my ($ordinary) = run_command([ 'pg_restore', '-f', '-', dump_of($source, '-U', 'other') ]);
like($ordinary, qr/^COPY _pg_margin.inbox .*\n\\\.$/m, 'its pg_dump works, and holds no pin');
sql('CREATE DATABASE generous');
is( $source->safe_psql(
        'generous', q{ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO other, PUBLIC; CREATE EXTENSION pg_margin;
                      SELECT has_table_privilege('other', '_pg_margin.mirror', 'SELECT')}),
    'f', 'default privileges do not open the mirror');

# ---- A restore, a section at a time ----

sql('REFRESH MATERIALIZED VIEW _pg_margin.mirror; VACUUM FULL _pg_margin.mirror; ALTER ROLE clerk RENAME TO cashier');
ok($source->poll_query_until('postgres', q{SELECT count(*) = 1 FROM pg_margin_mirror WHERE role = 'cashier'}),
    "the mirror follows a role's new name");
my $dump = dump_of($source);
my $in   = "\\connect shop\n";
$target->safe_psql('postgres', 'CREATE ROLE other; CREATE DATABASE shop');
restore($target, 'shop', $dump, '--section=pre-data', '--section=data');
$target->safe_psql('shop', 'ANALYZE');
is(waiting('shop'), qq{2\nonly its old query id is known, which means nothing here\nrole "cashier" does not exist},
    'a row waits for its role, and says so');
like(slurp_file($target->logfile), qr/LOG:  pg_margin has not restored the pin of query id/, '... also in the log');
$target->safe_psql('shop', 'SELECT pg_margin_exclude(2), pg_margin_release(2), pg_margin_reset()');
$target->restart;
like(waiting('shop'), qr/^2\n/, '... and outlasts other changes and a restart');
is($target->safe_psql('shop', 'SELECT pg_margin_release(1)'), 1, 'one can be released');

restore($target, 'shop', $dump, '--section=post-data');
$target->safe_psql('postgres', 'CREATE ROLE cashier');
ok($target->poll_query_until('shop', 'SELECT count(*) = 5 AND count(waiting) = 0 FROM pg_margin_mirror'),
    'the others come into force unasked, once they can');
is(steered($target, $in, qw(a b clerk gone)), 'a b', 'the pins steer');
is(steered($target, "${in}SET ROLE cashier;", qw(a clerk)), 'clerk', '... each for its own role');
is(routes($target, "${in}SET pg_margin.trial_budget = 0;" . statement('b', -1)), 'F', '... and for any constants');
is(controls($target, 'shop'), 'exclude reject', 'the controls are there');
is($target->safe_psql('shop', 'SELECT bool_and(has_text) FROM pg_margin_mirror'), 't', '... keep their texts for the next dump');
is(learn($target, statement($_), $in), 'S' x 7, "... and hold for the $_ statement") for qw(excluded rejected);
is($target->safe_psql('shop', 'SELECT count(*) FROM _pg_margin.inbox'), 0, 'the inbox stays empty');

# ---- Other ways to copy a database ----

my %ways = (
    inserts  => sub { restore($target, 'inserts', dump_of($source, '--column-inserts'), '--single-transaction') },
    parallel => sub { restore($target, 'parallel', $dump, '--jobs=2') },
    disabled => sub {
        restore($target, 'disabled', $dump, '--schema-only');
        restore($target, 'disabled', $dump, '--data-only', '--disable-triggers');
    },
    twice => sub { restore($target, 'twice', $dump, '--clean', '--if-exists') for 1, 2 });
for my $way (sort keys %ways) {
    $target->safe_psql('postgres', "CREATE DATABASE $way");
    $ways{$way}->();
    $target->safe_psql($way, 'ANALYZE; SELECT pg_margin_sync()');
    is(steered($target, "\\connect $way\n", qw(a b gone)), 'a b', "restore: $way");
    is(errors_of($target, "DROP DATABASE $way"), '', '... and the database can be dropped at once');
}

$target->safe_psql('postgres', 'CREATE DATABASE copy TEMPLATE shop');
ok($target->poll_query_until('copy', q{SELECT count(*) = 6 FROM pg_margin_verdicts WHERE state = 'pinned'}),
    "a copy of a template gets the template's pins");
operate($target, 'a', 'pg_margin_release(queryid)', "\\connect copy\n");
is(pinned($target, 'copy') . ', ' . pinned($target, 'shop'), 'b clerk, a b clerk', '... as its own');

$target->safe_psql('shop', 'DROP EXTENSION pg_margin; CREATE EXTENSION pg_margin; SELECT pg_margin_sync()');
is($target->safe_psql('shop', 'SELECT count(*) FROM pg_margin_mirror'), 5, 'an extension that is made again mirrors what the store has');

$target->safe_psql('shop', <<'END');
INSERT INTO _pg_margin.inbox VALUES (NULL), ('pin');
INSERT INTO _pg_margin.inbox SELECT kind, role, caller, 7, query, bad, record
FROM _pg_margin.dumped(), unnest('{1,"{}"}'::jsonb[]) AS bad WHERE query ~ 'of a';
INSERT INTO _pg_margin.inbox SELECT kind, role, caller, 7, query, statement, substr(record, 1, 100)
FROM _pg_margin.dumped() WHERE query ~ 'of a' AND queryid <> 7;
END
like(waiting('shop'), qr/^4\n/, 'damaged rows wait, each once');
is(pinned($target, 'shop'), 'a b clerk', '... and change nothing');
log_is_clean($_) for $source, $target;

done_testing;
