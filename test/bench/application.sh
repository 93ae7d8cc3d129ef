# The application, for the parts that send it traffic. They set protocol, clients and scripts.
# shellcheck disable=SC2034,SC2154

APPLICATION=${APPLICATION:-$WORKLOADS/../application}
rounds=${ROUNDS:-40}
# Their weights are on top of the application's 100.
bad_requests=("$PWD"/test/bench/application/{dormant_tenant_page,outbox_poll_walks_primary_key}.sql)

if [[ ! -e $APPLICATION/mix.txt ]]; then
    say "Skipped: $APPLICATION has no mix.txt (set APPLICATION)"
    exit 0
fi

load_application() {
    local request
    sql -f "$APPLICATION/setup.sql"
    for request in "${bad_requests[@]}"; do sql -f "$TRAFFIC/$(basename "$request" .sql)/setup.sql"; done
}

# send_round LABEL MODE SEED prints the label, the script's name and the microseconds of each request,
# and those of the whole round. Only with a thread for each client does a seed fix the requests.
send_round() {
    local start=${EPOCHREALTIME/./}
    with "pg_margin.mode=$2" env -C "$APPLICATION" pgbench -n -M "$protocol" -c "$clients" -j "$clients" -t $((400 / clients)) \
        --random-seed="$3" --log --log-prefix="$sandbox/requests" "${scripts[@]/#/-f}" &>"$sandbox/pgbench.log" || die "$(cat "$sandbox/pgbench.log")"
    echo "$1 round $((${EPOCHREALTIME/./} - start))"
    awk -v label="$1" -v scripts="${scripts[*]}" '
        BEGIN { count = split(scripts, names); for (i = 1; i <= count; i++) gsub(/.*\/|\.sql.*/, "", names[i]) }
        { print label, names[$4 + 1], $3 }' "$sandbox"/requests.*
    rm "$sandbox"/requests.*
}
