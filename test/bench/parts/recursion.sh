# A STABLE function that calls itself: its time at a depth of 250, and the depth that the stack allows.

deepest() {
    local low=1 high=3000 middle
    while ((low < high)); do
        middle=$(((low + high + 1) / 2))
        if with "pg_margin.mode=$1" sql -c "SELECT depth($middle)" &>/dev/null; then low=$middle; else high=$((middle - 1)); fi
    done
    echo "$low"
}

# Each round is a new connection's first ten calls, on an empty store.
total_ms() {
    sql -c 'SELECT pg_margin_reset()' >/dev/null
    with "pg_margin.mode=$1" time_repeatedly 10 'SELECT depth(250);' | awk '{ sum += $1 } END { print sum }'
}

restart
use_database recursion sql -f test/lib/recursion.sql
table "A recursive function, ${ROUNDS:-20} rounds" Mode 'Time over off' Depth
for mode in off observe resolve; do
    row "$mode" "$(for ((round = 0; round < ${ROUNDS:-20}; round++)); do
        ratio "$(total_ms "$mode")" "$(total_ms off)" %.2f
    done | median)x" "$(deepest "$mode")"
done
