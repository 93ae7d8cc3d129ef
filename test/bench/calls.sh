# Sends a traffic folder's calls and times them.
# shellcheck disable=SC2154  # The parts set folder and form.

query_canceled=57014
kept=$results/traffic
mkdir -p "$kept"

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

# send_calls LABEL 'SETTING=VALUE ...' [SQL]: runs the folder in the form, on a copy that SQL has
# changed, and keeps the calls as LABEL.
send_calls() {
    local calls=$kept/$name-$form-$1.tsv messages=$sandbox/traffic.log
    start_afresh
    copy_database
    sql -d traffic_copy <<<"${3:-}" >/dev/null
    perl test/bench/traffic_script.pl "$folder" "$form" >"$sandbox/traffic.sql"
    if ! CHANGE=$folder/change.sql PGDATABASE=traffic_copy with "$2" \
        sql -v ON_ERROR_STOP=0 -o /dev/null -f "$sandbox/traffic.sql" 2>"$messages" | sum_calls >"$calls" ||
        grep -qvE "\s(00000|$query_canceled)$" "$calls"; then
        tail -n 10 "$messages" >&2
        die "$name failed as $form, with $2"
    fi
}
