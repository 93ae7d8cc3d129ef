# The same for pgbench's default script, which writes.

# shellcheck source=/dev/null
script=tpcb-like source test/bench/parts/pgbench.sh
