# The cures that pg_margin names for each bad plan, and what they do on stock's planner.

budgets='pg_margin.trial_budget=20s pg_margin.review_budget=20s'
cured=0
measured=0

# report CURES STOCK_MS CURED_MS
report() {
    local commands
    printf '%s\n' "$1" >"$results/$name-cure.sql"
    commands=$(grep -oE '(^|; )(CREATE INDEX|CREATE STATISTICS|ANALYZE|ALTER [A-Z]+|SET [a-z_]+)' <<<"$1" |
        sed 's/^; //' | sort -u | paste -s -d , | sed 's/,/, /g') || true
    row "$name" "${commands:-none}" "$(tenths <<<"$2")" "$(tenths <<<"$3")" "$(ratio "$2" "$3" %.1fx)"
    measured=$((measured + 1))
    is_less "$(ratio "$2" "$3" %f)" 5 || cured=$((cured + 1))
}

measure_case() {
    local cures stock
    cures=$(with "$budgets" sql -v query="$statements" \
        <<<"SELECT DISTINCT cure FROM pg_margin_advice(:'query') WHERE cure IS NOT NULL")
    stock=$(stock_ms "$statements")
    copy_database
    sql -d traffic_copy <<<"$cures" >/dev/null
    report "$cures" "$stock" "$(PGDATABASE=traffic_copy stock_ms "$statements")"
}

total_ms() { awk '{ ms += $2 } END { print ms }' "$kept/$name-$form-$1.tsv"; }

# As an operator would: let it watch the traffic, then review what was checked.
measure_traffic() {
    local cures form=literals
    [[ $name != *generic* ]] || form=prepared
    send_calls watched "$resolve"
    cures=$(with "$budgets" sql -d traffic_copy <<'END'
SELECT DISTINCT line
FROM (SELECT DISTINCT queryid FROM pg_margin_decisions) checked, pg_margin_review(queryid) review,
     string_to_table(review.cure, E'\n') line
END
    )
    send_calls stock pg_margin.mode=off
    send_calls cured pg_margin.mode=off "$cures"
    report "$cures" "$(total_ms stock)" "$(total_ms cured)"
}

# measure_each FIND MEASURE: a FIND without folders ends only its own subshell.
measure_each() {
    local folder all
    mapfile -t all < <("$1" >&2 && printf '%s\n' "${folders[@]}")
    for folder in "${all[@]}"; do
        use_folder "$folder"
        "$2"
    done
}

restart
table 'Stock before and after the cure: one execution of a case, all calls of a scenario' \
    Folder Cure 'Stock ms' 'Cured ms' Speed-up
measure_each find_cases measure_case
measure_each find_traffic measure_traffic
printf '\n%d of %d are at least 5x faster.\n' "$cured" "$measured"
