# However a statement's rows are read, it is learned from, steered and rescued, and behaves as on stock.
use strict;
use warnings;

use Test::More;
use Traffic;
use Wire;

my $node = start_traffic_node('ways', 'pg_stat_statements.track = all');
my $wire = Wire->new($node);
my $slow = 'SELECT id, body FROM notes WHERE team = 1 ORDER BY id DESC LIMIT 12';

$wire->value(<<"END");
SET pg_margin.mode = off;
CREATE MATERIALIZED VIEW newest AS $slow;
CREATE UNIQUE INDEX ON newest (id);
CREATE TABLE copied (id int, body text);
CREATE FUNCTION looped() RETURNS SETOF int LANGUAGE plpgsql AS \$\$
DECLARE note record;
BEGIN
    FOR note IN $slow LOOP RETURN NEXT note.id; END LOOP;
END \$\$;
CREATE FUNCTION opened(wanted int) RETURNS SETOF int LANGUAGE plpgsql AS \$\$
DECLARE newest CURSOR FOR @{[ $slow =~ s/= 1/= wanted/r ]};
BEGIN
    FOR note IN newest LOOP RETURN NEXT note.id; END LOOP;
END \$\$;
RESET pg_margin.mode
END

my $FETCHED = q{SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class WHERE relname ~ '^notes'};

# A request is SQL, the arguments of extended(), or a function. The pages include those of trials.
sub call {
    my ($request, $setup) = @_;
    my $before = $wire->value('BEGIN;' . ($setup // '') . ";$FETCHED");
    my $reply  = ref $request eq 'CODE' ? $request->() : ref $request ? $wire->extended(@{$request}) : $wire->simple($request);
    my $after  = $reply =~ /^error/m ? 0 : $wire->value($FETCHED);
    $wire->value('ROLLBACK');
    return { reply => $reply, pages => $after - $before };
}

sub stock { return call($_[0], 'SET LOCAL pg_margin.mode = off;' . ($_[1] // '')) }

my $in_parts = 'FETCH 5 c; FETCH 5 c; FETCH 5 c';
my %ways     = (
    'a cursor'                 => "DECLARE c NO SCROLL CURSOR FOR $slow; $in_parts",
    'a cursor that may scroll' => "DECLARE c CURSOR FOR $slow; FETCH 5 c; FETCH BACKWARD 2 c; FETCH ALL c; FETCH FIRST c",
    'a SCROLL cursor'          => "DECLARE c SCROLL CURSOR FOR $slow; FETCH LAST c; FETCH ABSOLUTE 3 c; FETCH BACKWARD ALL c",
    'a FOR loop'               => 'SELECT looped()',
    "a function's cursor"      => 'SELECT opened(1)',
    'fetching by count'        => [ $slow, [], 5, 5, 5 ],
    'fetching as JDBC does'    => sub { join "\n", $wire->open_portal('p', $slow =~ s/= 1/= \$1/r, 5, 1), map { $wire->fetch('p', 5) } 1, 2 },
    'COPY'                     => "COPY ($slow) TO STDOUT",
    'CREATE TABLE AS'          => "CREATE TABLE made AS $slow; TABLE made",
    'INSERT ... SELECT'        => "INSERT INTO copied $slow; TABLE copied",
    'a refresh'                => 'REFRESH MATERIALIZED VIEW newest; TABLE newest',
    'a concurrent refresh'     => 'REFRESH MATERIALIZED VIEW CONCURRENTLY newest; TABLE newest');

for my $way (sort keys %ways) {
    forget($node);
    my $stock = stock($ways{$way});
    my @calls = map { call($ways{$way}) } 1 .. 8;
    is_deeply [ map { $_->{reply} } @calls ], [ ($stock->{reply}) x 8 ], "$way gets stock's reply";
    cmp_ok $calls[$_]{pages}, '<', $stock->{pages} / 5, "... for a fifth of the pages at call @{[ $_ + 1 ]}" for 2, 7;
    cmp_ok status($node, 'rescues'), '>=', 1, '... and is rescued';
}

forget($node);
my $held = "DECLARE c NO SCROLL CURSOR WITH HOLD FOR $slow";
my @replies = map { $wire->value("SET pg_margin.mode = $_; $held"); $wire->simple("$in_parts; CLOSE c") } qw(off resolve resolve);
is_deeply [ @replies[ 1, 2 ] ], [ @replies[ 0, 0 ] ], "a held cursor gets stock's rows";
is status($node, 'rescues'), 1, '... by a rescue at its commit, and then by the verdict';

my $moves = 'FETCH BACKWARD 2 c; FETCH ALL c; FETCH FIRST c; CLOSE c';
forget($node);
@replies = map { $wire->simple("SET pg_margin.mode = $_; BEGIN; DECLARE c SCROLL CURSOR WITH HOLD FOR $slow; FETCH 3 c; COMMIT; $moves") } qw(off resolve);
is "$replies[1] " . status($node, 'rescues'), "$replies[0] 1", 'a cursor that was rescued is rewound and held at its commit';

my $current = "DECLARE c CURSOR FOR $slow; FETCH 3 c; UPDATE notes SET body = 'seen' WHERE CURRENT OF c RETURNING id;"
  . 'FETCH PRIOR c; DELETE FROM notes WHERE CURRENT OF c RETURNING id; FETCH 4 c; CLOSE c';
forget($node);
my $stock = stock($current);
like $stock->{reply}, qr/tag UPDATE 1.*tag DELETE 1/s, "WHERE CURRENT OF works on stock's plan";
is call($current)->{reply}, $stock->{reply}, "... and finds the same rows under a sort, at call $_" for 1 .. 3;
like $node->safe_psql('postgres', 'SELECT calls, difference FROM pg_margin_verdicts'), qr/^[12]\|.*with sort/, '... which is a verdict';

sub update_through_portal {
    $wire->value("BEGIN; SET LOCAL pg_margin.mode = $_[0]");
    my $reply = $wire->open_portal('p', $slow, 3) . $wire->simple("UPDATE notes SET body = 'seen' WHERE CURRENT OF p RETURNING id");
    $wire->value('ROLLBACK');
    return $reply;
}

forget($node);
call([ $slow, [], 0 ]) for 1 .. 3;
$stock = update_through_portal('off');
like $stock, qr/tag UPDATE 1/, "a client's named portal serves too";
is update_through_portal('resolve'), $stock, "... though its statement has a verdict from being read whole, at call $_" for 1 .. 3;

$node->safe_psql('postgres', 'CREATE VIEW all_notes AS TABLE notes');
forget($node);
like call(
    'DECLARE c NO SCROLL CURSOR FOR SELECT id FROM all_notes v WHERE id = 1 OR EXISTS (SELECT FROM notes u WHERE u.id = v.id + 1 AND u.team <> v.team);'
      . "FETCH 3 c; UPDATE notes SET body = 'seen' WHERE CURRENT OF c; CLOSE c",
    'SET LOCAL pg_margin.debug_rescue_at = 1')->{reply}, qr/tag UPDATE 1/, "... and through a view, in any arm of an OR";

# The cast fails on rows that no fetch comes to, and that a sort would read.
my $guarded = q{SELECT id FROM notes WHERE team = 1 AND 1 / (id - 10) < 2 ORDER BY id DESC};
for my $options ('NO SCROLL', 'SCROLL') {
    my $script = "DECLARE c $options CURSOR FOR $guarded; $in_parts";
    forget($node);
    $stock = stock($script);
    unlike $stock->{reply}, qr/error/, "a $options cursor stops before a division by zero";
    is_deeply [ map { call($script)->{reply} } 1 .. 4 ], [ ($stock->{reply}) x 4 ], '... and so meets none under any plan';
}

my $whole = 'DECLARE c NO SCROLL CURSOR FOR SELECT id FROM notes WHERE team = 1 ORDER BY id;' . 'FETCH 100 c;' x 11;
my $eager = 'SET LOCAL cursor_tuple_fraction = 0.0001';
forget($node);
$stock = stock($whole, $eager);
my @calls = map { call($whole, $eager) } 1 .. 3;
is $calls[2]{reply}, $stock->{reply}, 'a cursor that is read to its end gets the same rows';
like $node->safe_psql('postgres', 'SELECT difference FROM pg_margin_verdicts'), qr/^planned for all rows/, '... from the plan for all of them';

# Rescues are forced at many steps of plans with a scan, a join and a sort on top.
my @queries = (
    'SELECT id FROM notes WHERE id < 40 ORDER BY id',
    'SELECT a.id, b.team FROM notes a JOIN notes b ON b.id = a.id + 1 WHERE a.id < 30 ORDER BY a.id',
    'SELECT team, count(*) FROM notes WHERE id < 200 GROUP BY team ORDER BY team',
    'SELECT id FROM notes WHERE id < 40 ORDER BY id FOR UPDATE');
my @scripts = (
    'FETCH 1 c; FETCH 7 c; MOVE 3 c; FETCH ALL c; FETCH c',
    'FETCH 4 c; FETCH BACKWARD 2 c; FETCH ABSOLUTE 0 c; FETCH 3 c',
    'SAVEPOINT s; FETCH 3 c; ROLLBACK TO s; FETCH 2 c; DELETE FROM notes WHERE CURRENT OF c RETURNING id; CLOSE c');
my (@wrong, $rescues);
for my $query (@queries) {
    for my $request ([ $query, [], 2, 3, 0 ], map { my $options = $_; map { "DECLARE c $options CURSOR FOR $query; $_" } @scripts } '', 'SCROLL', 'NO SCROLL') {
        $stock = stock($request);
        for my $step (1, 2, 5) {
            forget($node);
            my $reply = call($request, "SET LOCAL pg_margin.debug_rescue_at = $step")->{reply};
            my $as_far_as_stock = $stock->{reply} =~ /(.*)^error .*(?:simply updatable|only scan forward)/ms ? $1 : $stock->{reply};
            push @wrong, "at step $step: " . (ref $request ? $query : $request) if index($reply, $as_far_as_stock) != 0;
            $rescues += $wire->value('SELECT rescues FROM pg_margin_status');
        }
    }
}
is join("\n", @wrong), '', "a rescue at any step gives a cursor stock's rows";
cmp_ok $rescues, '>', 60, "... in $rescues rescues";
unlike PostgreSQL::Test::Utils::slurp_file($node->logfile), qr/WARNING|TRAP/, 'nothing is left behind';

done_testing;
