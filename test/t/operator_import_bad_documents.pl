# A bad document is refused whole. IMPORT_MUTATIONS sets how many random ones are tried.
use strict;
use warnings;

use JSON::PP;
use MarginTest;
use Operator;
use PostgreSQL::Test::Utils;
use RandomSchema qw(pick chance);
use Storable qw(dclone);
use Test::More;

my $node = start_node('import', 'pg_margin.max_classes = 20');
load_trap($node);
flag_and_review($node, 'EXECUTE q (0)', 'SET enable_hashjoin = off; PREPARE q AS ' . trap_query('$1') . ';');

my $json  = JSON::PP->new->canonical->allow_nonref->allow_bignum->ascii;
my $entry = $json->decode($node->safe_psql('postgres', 'SELECT pg_margin_export()'))->{verdicts}[0];

# The bad entry comes second, so that a good one has been read before it.
sub document_with {
    return { pg_margin => 1, verdicts => [ dclone($entry), { %{ dclone($entry) }, @_ } ] };
}

sub forbidding { return document_with(forbid => { families => [], decisions => [@_] }) }

$node->safe_psql('postgres', <<'END');
CREATE FUNCTION attempt(document jsonb, OUT result text, OUT stored bigint) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_margin_release(queryid) FROM pg_margin_verdicts;
    PERFORM pg_margin_reset();
    BEGIN
        SELECT string_agg(CASE WHEN imported THEN 'imported' WHEN reason <> '' THEN 'skipped' ELSE 'unexplained' END, ' ')
        INTO result FROM pg_margin_import(document);
    EXCEPTION WHEN OTHERS THEN
        result := SQLSTATE || ' ' || SQLERRM;
    END;
    stored := count(*) FROM pg_margin_verdicts;
END $$;
END

sub attempt_sql { return 'SELECT * FROM attempt($json$' . $json->encode(shift) . '$json$);' }
sub attempt     { return $node->safe_psql('postgres', attempt_sql(shift)) }

is attempt(document_with()), 'imported imported|1', 'the document that the rest are made from is good';

my $scan = { kind => 'seqscan', relations => ['scans'] };
my @bad  = (
    [ 'a scalar',           7,                                   qr/not an export/ ],
    [ 'an array',           [],                                  qr/not an export/ ],
    [ 'an empty object',    {},                                  qr/not an export/ ],
    [ 'a later format',     { %{ document_with() }, pg_margin => 2 }, qr/format 2 is not supported/ ],
    [ 'no verdicts',        { pg_margin => 1 },                  qr/"verdicts" must be/ ],
    [ 'a null entry',       { pg_margin => 1, verdicts => [ $entry, undef ] }, qr/must be a JSON object/ ],
    [ 'a negative time',    document_with(winner_ms  => -1),     qr/"winner_ms" must/ ],
    [ 'a damaged outline',  document_with(outline    => 'x'),    qr/"outline" must/ ],
    [ 'unknown grounds',    document_with(grounds    => 'x'),    qr/"grounds" must/ ],
    [ 'too few parameters', document_with(parameters => []),     qr/"parameters" must/ ],
    [ 'half a setting',     document_with(settings   => ['a']),  qr/"settings" must/ ],
    [ 'an unknown decision', forbidding({ %$scan, kind => 'warp' }), qr/unknown decision "warp"/ ],
    [ 'too many decisions', forbidding(($scan) x 1000),          qr/at most \d+ decisions/ ],
    map { [ "a null $_", document_with($_ => undef), qr/"$_" must be/ ] } grep { $_ ne 'difference' } sort keys %$entry);
for (@bad) {
    my ($what, $document, $message) = @$_;
    like attempt($document), qr/^(22023|0A000) .*$message.*\|0$/, "$what is refused, and nothing changes";
}

for my $query ('', 'SELECT 1; SELECT 2', 'DROP TABLE scans', 'DELETE FROM scans', 'EXPLAIN ANALYZE DELETE FROM scans',
    'CREATE TABLE made AS TABLE scans', 'WITH gone AS (DELETE FROM scans RETURNING id) TABLE gone')
{
    is attempt(document_with(query => $query)), 'imported skipped|1', "the query \"$query\" is skipped";
}
is $node->safe_psql('postgres', q{SELECT count(*), to_regclass('made') FROM scans}), '150000|', 'and none of them ran';

my $pins = { pg_margin => 1, verdicts => [ map { +{ %$entry, pinned => JSON::PP::true, parameters => [ "$_" ] } } grep { $_ % 2 } 1 .. 29 ] };
like attempt($pins), qr/^\d{5} .*\|0$|^[a-z ]*skipped/, 'more pins than fit are refused whole, or skipped one by one';

# Half of the replacements keep the type, so that many documents get past the first reading.
my @texts = ('', ' ', '"', 'a.b.c.d', 'scans', 'public.scans_depot_id', 'int[', 'record', 'void', 'internal', 'anyelement',
    'unknown', '$2', '%s%n', "\x{1F600}", 'x' x 20000, '(' x 5000, '-1', '1e400', 'off', 'role', 'search_path', 'work_mem',
    'pg_margin.mode', 'a.b', 'index', 'outer', 'join', 'indexscan', 'parallel', 'ffffffff-0-0-0', trap_query(), trap_query('$9'));
my @others = (undef, JSON::PP::true, JSON::PP::false, 0, -1, 1e12, 1e300, Math::BigFloat->new('1e-400'), [], {}, [undef], [ [] ], [$scan]);

sub slots {
    my $value = shift;
    my @own   = ref $value eq 'HASH' ? map { \$value->{$_} } sort keys %$value : ref $value eq 'ARRAY' ? map { \$_ } @$value : ();
    return @own, map { slots($$_) } @own;
}

sub mutate {
    my $slot  = pick(slots(shift));
    my $value = $$slot;
    if (ref $value eq 'HASH' && %$value && chance(0.5)) {
        delete $value->{ pick(sort keys %$value) };
    } elsif (ref $value eq 'ARRAY' && chance(0.7)) {
        @$value = @{ pick([], dclone([ @$value, @$value ]), [ reverse @$value ], [ @$value, pick(@texts) ]) };
    } elsif (JSON::PP::is_bool($value) && chance(0.8)) {
        $$slot = $value ? JSON::PP::false : JSON::PP::true;
    } elsif (!ref $value && length $value && chance(0.3)) {
        substr $$slot, rand length $value, pick(0, 1, 5), pick('', '"', "'", '.', '0', ';', '$1');
    } else {
        $$slot = chance(0.7) ? pick(@texts) : dclone([ pick(@others) ])->[0];
    }
    return;
}

srand 1;
my (%endings, @faults);
for (my $left = $ENV{IMPORT_MUTATIONS} // 1000; $left > 0; $left -= 500) {
    my @documents = map {
        my $document = document_with();
        mutate(chance(0.05) ? $document : $document->{verdicts}[1]) for 1 .. pick(1, 1, 2, 3);
        $document;
    } 1 .. 500;
    my @results = split /\n/, $node->safe_psql('postgres',
        'SET client_min_messages = warning;' . join "\n", map { attempt_sql($_) } @documents);
    for my $i (0 .. $#documents) {
        my $ending = $results[$i] =~ /^(?!XX)\w{5} .*\|0$/ ? 'refused' : $results[$i] =~ /^(?:(imported|skipped) ?)*\|\d+$/ ? $1 // 'empty' : undef;
        defined $ending ? $endings{$ending}++ : push @faults, substr "$results[$i]: " . $json->encode($documents[$i]), 0, 2000;
    }
}
is join("\n", @faults), '', 'a mutated document is refused whole, or each entry is imported or skipped with a reason';
cmp_ok $endings{$_}, '>', 20, "$endings{$_} ended as $_" for qw(refused skipped imported);
unlike slurp_file($node->logfile), qr/WARNING|PANIC|terminated by signal/, 'nothing leaked or crashed';

done_testing;
