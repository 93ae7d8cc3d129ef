# TPC-DS: one pass on stock and three in resolve, each query under a statement_timeout.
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
run_pass off >"$results/tpcds-0"
for pass in 1 2 3; do run_pass resolve >"$results/tpcds-$pass"; done

table 'TPC-DS: the queries that differ by 1.3x + 5 ms, and the total (ms)' Query Stock 1st 2nd 3rd 'Other rows'
paste "$results"/tpcds-[0-3] | awk -v OFS='\t' '
    {
        wrong = 0
        for (i = 0; i < 4; i++) {
            total[i] += $(2 + 3 * i)
            wrong += $3 != "-" && $(3 + 3 * i) != "-" && $3 != $(3 + 3 * i)
        }
        all_wrong += wrong
        if (wrong || $11 > 1.3 * $2 + 5 || $2 > 1.3 * $11 + 5) print $1, $2, $5, $8, $11, wrong
    }
    END {
        print "Total", total[0], total[1], total[2], total[3], all_wrong
        printf "Over stock\t\t%.2fx\t%.2fx\t%.2fx\n", total[1] / total[0], total[2] / total[0], total[3] / total[0]
    }' | rows
