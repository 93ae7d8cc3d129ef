# TPC-DS: one pass on stock and PASSES in resolve, each query under a statement_timeout. With ONLY, a
# last pass on stock is the control.
#
# TPCDS is a folder with schema.sql, data/TABLE.dat from dsdgen, and queries/NAME.sql, each of one
# statement that PostgreSQL accepts.

if [[ ! -e ${TPCDS:-}/schema.sql ]]; then
    say "Skipped: TPCDS names no folder with a schema.sql"
    exit 0
fi
cap_ms=$((1000 * ${CAP_SECONDS:-60}))

load_tpcds() {
    local file table
    sql -f "$TPCDS/schema.sql"
    for file in "$TPCDS"/data/*.dat; do
        table=$(basename "$file" .dat)
        sql -c "COPY $table FROM STDIN (DELIMITER '|', NULL '', ENCODING 'latin1')" <"$file"
    done
    sql -c 'VACUUM ANALYZE'
}

# Prints each query's name, its milliseconds and a digest of its rows, or "-" if it timed out.
run_pass() {
    local file name start digest
    for file in "$TPCDS"/queries/*.sql; do
        name=$(basename "$file" .sql)
        [[ -z ${ONLY:-} || " $ONLY " == *" $name "* ]] || continue
        start=${EPOCHREALTIME/./}
        digest=$(with "pg_margin.mode=$1 statement_timeout=$cap_ms" sql -f "$file" 2>"$sandbox/tpcds.log" | sort | md5sum) ||
            { grep -q 'statement timeout' "$sandbox/tpcds.log" && digest=-; } || die "$(cat "$sandbox/tpcds.log")"
        echo "$name $(((${EPOCHREALTIME/./} - start) / 1000)) ${digest%% *}"
    done
}

restart
use_database tpcds load_tpcds
start_afresh
rm -f "$results"/tpcds-[0-9]*
mapfile -t passes < <(seq "${PASSES:-3}")
run_pass off >"$results/tpcds-0"
for pass in "${passes[@]}"; do run_pass resolve >"$results/tpcds-$pass"; done
[[ -z ${ONLY:-} ]] || run_pass off >"$results/tpcds-${#passes[@]}-control"

table 'TPC-DS: the queries that differ by 1.3x + 5 ms, and the total (ms)' Query Stock "${passes[@]}" ${ONLY:+Control} 'Other rows'
mapfile -t files < <(printf '%s\n' "$results"/tpcds-[0-9]* | sort -V)
paste "${files[@]}" | awk -v shows_all="${ONLY:+1}" '
    {
        line = $1
        wrong = differs = 0
        for (i = 2; i < NF; i += 3) {
            total[i] += $i
            line = line "\t" $i
            differs += $i > 1.3 * $2 + 5 || $2 > 1.3 * $i + 5
            wrong += $3 != "-" && $(i + 1) != "-" && $3 != $(i + 1)
        }
        all_wrong += wrong
        if (wrong || differs || shows_all) print line "\t" wrong
    }
    END {
        for (i = 2; i in total; i += 3) {
            sums = sums "\t" total[i]
            ratios = ratios sprintf("\t%.2fx", total[i] / total[2])
        }
        print "Total" sums "\t" all_wrong "\nOver stock" ratios
    }' | rows
