# pg_monitor can read every view, and the installed query file works in the real exporter.
use strict;
use warnings;

use Detour;
use HTTP::Tiny;
use IPC::Run;
use Operator qw(queryid_of);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $node = start_detour_node('monitoring');
my $id   = queryid_of($node, newest()) =~ s/'//gr;

sub sql { return $node->safe_psql('postgres', shift) }

sql('CREATE ROLE prometheus LOGIN IN ROLE pg_monitor; CREATE ROLE shop');
learn($node, newest(), 'SET ROLE shop;');
sql("SELECT pg_margin_pin($id); SELECT pg_margin_exclude(42)");

# A flip that makes a statement far slower.
sql('CREATE TABLE pairs AS SELECT g AS a FROM generate_series(1, 20000) AS g; CREATE INDEX ON pairs (a); ANALYZE pairs');
my $run = 'SET pg_margin.debug_page_time = 1; SELECT count(*) FROM pairs WHERE a = 7;';
sql("$run $run DROP INDEX pairs_a_idx; $run");

for my $view (qw(violations decisions buckets verdicts controls events savings savings_by_hour)) {
    my $rows = sql("SET pg_margin.show_constants = off; TABLE pg_margin_$view") or die "pg_margin_$view is empty";
    is(sql("SET ROLE prometheus; TABLE pg_margin_$view"), $rows, "pg_monitor reads pg_margin_$view, but for the constants");
}

my ($exporter) = grep { -x } map { "$_/prometheus-sql-exporter" } split /:/, $ENV{PATH};
if (!$exporter) {
  SKIP: { skip 'prometheus-sql-exporter is not installed', 1 }
    done_testing();
    exit;
}

my $job = slurp_file(sql(q{SELECT setting FROM pg_config WHERE name = 'SHAREDIR'}) . '/extension/pg_margin_exporter.yml');
my ($host, $port) = ($node->host, $node->port);
$job =~ s{postgres://\S+}{postgres://prometheus\@/postgres?host=$host&port=$port&sslmode=disable} or die 'no connection';
append_to_file($node->basedir . '/exporter.yml', $job);

my $address = '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port();
my $process = do {
    local %ENV = (LOGLEVEL => 'WARN');
    IPC::Run::start([ $exporter, '-config.file', $node->basedir . '/exporter.yml', '-web.listen-address', $address ],
        '>&', $node->basedir . '/exporter.log');
};
END { local $? = $?; $process->kill_kill if $process }

my @names = $job =~ /^ {6}- name: (\w+)/mg;
my $page  = '';
for (1 .. 10 * $PostgreSQL::Test::Utils::timeout_default) {
    $page = HTTP::Tiny->new(no_proxy => ['127.0.0.1'])->get("http://$address/metrics")->{content};
    last if $page =~ /^sql_exporter_last_scrape_failed.*query="$names[-1]"/m;
    sleep 0.1;
}

# The value of a selector such as sql_name{col="x"}.
sub metric {
    my ($name, $labels) = shift =~ /(\w+)\{(.*)\}/;
    my @lines = grep { /^$name\{/ } split /\n/, $page;
    for my $label (split /, */, $labels) {
        @lines = grep { /[{,]\Q$label\E/ } @lines;
    }
    return @lines == 1 ? $lines[0] =~ s/.* //r : 'none';
}

is(metric(qq[sql_exporter_last_scrape_failed{query="$_"}]), 0, "the exporter runs $_") for @names;
unlike(slurp_file($node->basedir . '/exporter.log'), qr/"level":"(warn|error)"/, '... and complains of nothing');
is(metric('sql_pg_margin_status{col="enabled"}'), 1, 'it shows the off switch');
is(metric('sql_pg_margin_verdicts{col="pinned"}'), 1, '... the pin');
is(metric('sql_pg_margin_recent_events{event="flipped", col="slower"}'), 1, '... the flip');
cmp_ok(metric('sql_pg_margin_seconds{col="saved"}'), '>', 0, '... the time saved');
is(sprintf('%.5f', metric('sql_pg_margin_seconds{col="saved"}')),
    sql('SELECT round(sum(saved_ms)::numeric / 1000, 5) FROM pg_margin_savings'), '... as the view has it');
is(metric(qq[sql_pg_margin_worst{queryid="$id", col="calls"}]), 7, "... and another role's statement");

my @selectors = slurp_file('docs/operating.md') =~ /(sql_pg_margin_\w+\{.*?\})/g or die 'no alerts';
isnt(metric(s/harmful/flipped/r), 'none', "an alert's $_ exists") for @selectors;

done_testing();
