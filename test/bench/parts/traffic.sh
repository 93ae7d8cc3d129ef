# Bad plans as applications meet them: every call on stock and in resolve mode, learning included.

timeout=statement_timeout=200ms
query_canceled=57014
kept=$results/traffic

# Even a write that is rolled back leaves dead rows, so every run has its own copy of the data.
copy_database() {
    sql -d postgres -v original="$name" <<'END'
SET client_min_messages = warning;
DROP DATABASE IF EXISTS traffic_copy WITH (FORCE);
CREATE DATABASE traffic_copy TEMPLATE :"original" STRATEGY file_copy;
INSERT INTO pg_db_role_setting
SELECT copy.oid, setrole, setconfig FROM pg_db_role_setting, pg_database original, pg_database copy
WHERE setdatabase = original.oid AND original.datname = :'original' AND copy.datname = 'traffic_copy';
END
}

# Turns what the script prints into a line for each call: its number, its ms and its SQLSTATE.
sum_calls() {
    awk -v OFS='\t' '
        /^Time: / { last_ms = $2 }
        /^Call / { calls = $2; ms[calls] += last_ms; if (!(calls in state) || state[calls] == "00000") state[calls] = $3 }
        /^Failed/ { exit 1 }
        END { for (call = 1; call <= calls; call++) print call, ms[call], state[call] }'
}

# send_calls LABEL 'SETTING=VALUE ...': runs the folder in the form, and keeps the calls as LABEL.
send_calls() {
    local calls=$kept/$name-$form-$1.tsv messages=$sandbox/traffic.log
    start_afresh
    copy_database
    perl test/bench/traffic_script.pl "$folder" "$form" >"$sandbox/traffic.sql"
    if ! CHANGE=$folder/change.sql PGDATABASE=traffic_copy with "$2" \
        sql -v ON_ERROR_STOP=0 -o /dev/null -f "$sandbox/traffic.sql" 2>"$messages" | sum_calls >"$calls" ||
        grep -qvE "\s(00000|$query_canceled)$" "$calls"; then
        tail -n 10 "$messages" >&2
        die "$name failed as $form, with $2"
    fi
}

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
    send_calls timeout-session "$timeout $resolve pg_margin.trial_runner=session"
    send_calls timeout-background "$timeout $resolve pg_margin.trial_runner=background"
    for label in stock session background; do
        counts+=("$(awk -v state=$query_canceled '{ count += $3 == state } END { print count }' \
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
mkdir -p "$kept"
restart
table "Traffic; a slow call is over 2x + 5 ms of stock's same call" \
    Folder Form Calls 'Stock ms' 'Resolve ms' Speed-up 'Slow calls' 'Worst slow'
in_each_form compare_times "${folders[@]}"

changing=()
for folder in "${folders[@]}"; do
    [[ ! -e $folder/change.sql ]] || changing+=("$folder")
done
if ((${#changing[@]})); then
    table "Calls that time out under $timeout, by trial_runner" Folder Form Stock Session Background
    in_each_form count_timeouts "${changing[@]}"
fi
