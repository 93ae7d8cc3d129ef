# Bad plans as applications meet them: every call on stock and in resolve mode, learning included.

timeout=statement_timeout=200ms

compare_times() {
    send_calls stock pg_margin.mode=off
    send_calls resolve "$resolve"
    paste "$kept/$name-$form"-{stock,resolve}.tsv | awk -v name="$name" -v form="$form" '
        { stock += $2; resolve += $5 }
        $5 > 2 * $2 + 5 { slow++; if ($5 / $2 > worst) worst = $5 / $2 }
        END {
            printf "%s\t%s\t%d\t%.0f\t%.0f\t%.2fx\t%d\t%s\n", name, form, NR, stock, resolve, stock / resolve,
                   slow, slow ? sprintf("%.1fx", worst) : "-"
        }' | rows
}

count_timeouts() {
    local label counts=()
    send_calls timeout-stock "$timeout pg_margin.mode=off"
    send_calls timeout-auto "$timeout $resolve"
    send_calls timeout-session "$timeout $resolve pg_margin.trial_runner=session"
    send_calls timeout-background "$timeout $resolve pg_margin.trial_runner=background"
    for label in stock auto session background; do
        counts+=("$(awk -v state="$query_canceled" '{ count += $3 == state } END { print count }' \
            "$kept/$name-$form-timeout-$label.tsv")")
    done
    row "$name" "$form" "${counts[@]}"
}

# in_each_form COMMAND FOLDER...
in_each_form() {
    local folder form
    for folder in "${@:2}"; do
        use_folder "$folder"
        for form in literals prepared; do
            [[ $form == literals || -e $folder/params.tsv ]] || continue
            "$1"
        done
    done
}

find_traffic
restart
table "Traffic; a slow call is over 2x + 5 ms of stock's same call" \
    Folder Form Calls 'Stock ms' 'Resolve ms' Speed-up 'Slow calls' 'Worst slow'
in_each_form compare_times "${folders[@]}"

changing=()
for folder in "${folders[@]}"; do
    [[ ! -e $folder/change.sql ]] || changing+=("$folder")
done
if ((${#changing[@]})); then
    table "Calls that time out under $timeout, by trial_runner" Folder Form Stock Auto Session Background
    in_each_form count_timeouts "${changing[@]}"
fi
