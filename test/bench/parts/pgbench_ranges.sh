# The same for short reads and writes that are no key lookups, and so are watched. The turns are
# enough for eight connections to have settled.
# shellcheck disable=SC2034  # The other part reads them.
script=--file=$PWD/test/bench/ranges.sql turns=300
source test/bench/parts/pgbench.sh
