# The same for pgbench's default script, which writes.

# shellcheck source=/dev/null
script=--builtin=tpcb-like source test/bench/parts/pgbench.sh
