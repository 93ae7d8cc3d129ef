# An ordinary application under concurrent traffic with fresh constants, learning included.
#
# Each round has a seed of its own. It is sent once to warm the cache, and then in off, in the mode
# that is measured and in off again, in each of the six orders in turn. The second off is the control.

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
# and those of the whole round.
send_round() {
    local start=${EPOCHREALTIME/./}
    with "pg_margin.mode=$2" env -C "$APPLICATION" pgbench -n -M "$protocol" -c "$clients" -t $((400 / clients)) \
        --random-seed="$3" --log --log-prefix="$sandbox/requests" "${scripts[@]/#/-f}" &>"$sandbox/pgbench.log" || die "$(cat "$sandbox/pgbench.log")"
    echo "$1 round $((${EPOCHREALTIME/./} - start))"
    awk -v label="$1" -v scripts="${scripts[*]}" '
        BEGIN { count = split(scripts, names); for (i = 1; i <= count; i++) gsub(/.*\/|\.sql.*/, "", names[i]) }
        { print label, names[$4 + 1], $3 }' "$sandbox"/requests.*
    rm "$sandbox"/requests.*
}

# compare TITLE MODE PROTOCOL CLIENTS [SCRIPT...]
compare() {
    local round turn scripts protocol=$3 clients=$4 labels=(off "$2" control) modes=(off "$2" off)
    [[ -z ${ONLY:-} || ,$ONLY, == *,"$1",* ]] || return 0
    mapfile -t scripts <"$APPLICATION/mix.txt"
    scripts+=("${@:5}")
    start_afresh shared_buffers=1GB fsync=off
    for ((round = 1; round <= rounds; round++)); do
        send_round warm off "$round" >/dev/null
        for turn in 0 1 2; do
            turn=$(((round + (round / 3 % 2 ? 2 : 1) * turn) % 3))
            send_round "${labels[turn]}" "${modes[turn]}" "$round"
        done
    done | awk -v mode="$2" -v OFS='\t' '
        { kinds[$2]; time[$1, $2] += $3 }
        END {
            for (kind in kinds) print kind, time["off", kind] / 1000, time[mode, kind] / 1000, time["control", kind] / 1000
        }' | sort >"$results/application-${1// /-}.tsv"
    awk -v title="$1" -v OFS='\t' '
        $1 == "round" { throughput = $2 / $3; steady = $2 / $4; next }
        { off += $2; own += $3; control += $4 }
        $3 / $2 > worst { worst = $3 / $2; name = $1 }
        $4 / $2 > noise { noise = $4 / $2 }
        END {
            printf "%s\t%.3fx\t%.3fx\t%.2fx %s\t%.2fx\t%.3fx\t%.3fx\n", title, own / off, control / off,
                   worst, name, noise, throughput, steady
        }' "$results/application-${1// /-}.tsv" | rows
}

restart shared_buffers=1GB fsync=off
use_database application load_application
table "The application over mode = off, $rounds rounds of 400 requests" \
    '' Time Control 'Worst request' Control Throughput Control
compare resolve resolve simple 2
compare 'one client' resolve simple 1
compare prepared resolve prepared 2
compare observe observe simple 2
compare 'bad statements' resolve simple 2 "${bad_requests[@]/%/@1}"
compare 'every core busy' resolve simple $((4 * $(nproc)))
