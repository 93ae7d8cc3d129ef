# A hypothetical index exists only for EXPLAIN, which shows it as on stock.
use strict;
use warnings;

use MarginFaults;
use MarginTest;
use Test::More;

my $node = start_node('hypopg');
plan skip_all => 'HypoPG is not installed'
  unless $node->safe_psql('postgres', q{SELECT count(*) FROM pg_available_extensions WHERE name = 'hypopg'});
load_trap($node);
$node->safe_psql('postgres', 'CREATE EXTENSION hypopg');

my $OFF     = 'SET pg_margin.mode = off;';
my $by_note = q{SELECT id FROM scans WHERE note = rpad('scan 7', 40, '.')};
my $join    = q{SELECT b.id FROM scans AS a JOIN scans AS b USING (depot) WHERE a.note = 'x' AND b.id < 9};

# What the script prints, then its messages. The index's name holds an OID, which is left out.
sub with_index {
    my ($setup, $script) = @_;
    my ($output, $messages) = output_of($node,
        "SELECT hypopg_create_index('CREATE INDEX ON scans (note)') \\g /dev/null\n$setup $script");
    return ($output . $messages) =~ s/<\d+>/<>/gr;
}

my $stock = with_index($OFF, "EXPLAIN $by_note");
like($stock, qr/Index Scan using "?<>btree_scans_note/, 'stock plans with the hypothetical index');

for (
    [ observe                     => 'SET pg_margin.mode = observe;' . CHECK_ALL ],
    [ resolve                     => RACE_ALL ],
    [ 'resolve in the background' => RACE_ALL . BACKGROUND ])
{
    my ($mode, $setup) = @$_;
    my %scripts = (
        'EXPLAIN'                           => "EXPLAIN $by_note;" x 2,
        'EXPLAIN of a join'                 => "EXPLAIN $join",
        'EXPLAIN where only a rival has it' => q{EXPLAIN SELECT id FROM scans WHERE id < 50 AND note > 'scan 99'},
        'EXPLAIN in a transaction block'    => "BEGIN; EXPLAIN $by_note; SELECT 'alive'; COMMIT",
        'executions between EXPLAINs'       => "EXPLAIN $by_note; $by_note;" x 3);
    for my $name (sort keys %scripts) {
        $node->safe_psql('postgres', 'SELECT pg_margin_reset()');
        is(with_index($setup, $scripts{$name}), with_index($OFF, $scripts{$name}), "$mode: $name");
        worker_catches_up($node) or die 'the worker is stuck';
    }
    like(with_index("$setup SET pg_margin.explain = on;", "EXPLAIN $by_note"),
        qr/\AIndex Scan using "?<>btree_scans_note(?!.*ERROR)/s, "$mode: with pg_margin.explain");
}

my $query = trap_query();
is(ids_in(with_index(RACE_ALL, "EXPLAIN $query;" . "$query;" x 8)), join(' ', (trap_ids()) x 8),
    'a statement runs while a hypothetical index exists');
ok(is_steered($node), '... and gets its verdict');
log_is_clean($node);

done_testing;
