# What the benchmarks share: the server, the data sets and the tables that they print.
# shellcheck disable=SC2034  # The parts read its variables.

WORKLOADS=${WORKLOADS:-../shared/workloads}
CASES=${CASES:-$WORKLOADS/../cases}
TRAFFIC=${TRAFFIC:-$WORKLOADS/../traffic}

resolve=pg_margin.mode=resolve
try_every_rival="$resolve pg_margin.min_cost=0 pg_margin.error_bound=1 pg_margin.io_error_bound=1"

# restart [SETTING=VALUE...]: with the default settings, but for these and for SETTINGS.
# shellcheck disable=SC2120,SC2086
restart() { start_server ${SETTINGS:-} "$@"; }

# Makes what follows independent of what ran before: nothing is known, and nothing has been spent.
start_afresh() {
    sql -c 'SELECT pg_margin_reset()' >/dev/null
    restart "$@"
}

# Drops the current database's tables and indexes from the page cache. After a restart nothing has them.
drop_from_page_cache() {
    local file
    sync
    for file in $(sql -c "SELECT pg_relation_filepath(oid) FROM pg_class WHERE oid >= 16384 AND relfilenode > 0"); do
        find "$sandbox/data/${file%/*}" -name "${file##*/}" -o -name "${file##*/}[._]*"
    done | xargs -I{} dd if={} iflag=nocache count=0 status=none
}

# use_database NAME COMMAND...: connects to NAME from now on. COMMAND loads it the first time.
use_database() {
    export PGDATABASE=$1
    [[ -z $(sql -d postgres -c "SELECT 1 FROM pg_database WHERE datname = '$1'") ]] || return 0
    createdb "$1"
    "${@:2}" >/dev/null
    sql -c 'CREATE EXTENSION pg_margin' -c CHECKPOINT
}

# These set folders, each for use_folder, and end the part if there are none. ONLY picks some by name.
find_workloads() { folders_with "$WORKLOADS" queries.sql WORKLOADS; }
find_cases() { folders_with "$CASES" query.sql CASES; }
find_traffic() { folders_with "$TRAFFIC" query.sql TRAFFIC; }

folders_with() {
    local file folder
    folders=()
    for file in "$1"/*/"$2"; do
        folder=${file%/*}
        [[ -n ${ONLY:-} && " $ONLY " != *" ${folder##*/} "* ]] || folders+=("$folder")
    done
    ((${#folders[@]})) || say "Skipped: no folder in $1${ONLY:+ that ONLY names} has a $2 (set $3)"
    ((${#folders[@]})) || exit 0
}

# Connects to a workload's or a case's database, and sets name and statements (one a line).
use_folder() {
    name=$(basename "$1")
    if [[ -e $1/queries.sql ]]; then
        use_database "$name" env -C "$1" psql -X -q -v ON_ERROR_STOP=1 -f load.sql
        statements=$(grep -vE '^(--|$)' "$1/queries.sql")
    else
        use_database "$name" sql -f "$1/setup.sql"
        statements=$(paste -s -d ' ' "$1/query.sql")
    fi
}

# table TITLE COLUMN...
table() {
    printf '\n%s\n\n' "$1"
    shift
    row "$@"
    row "${@//?/-}"
}

row() {
    printf '| %-36s |' "$1"
    printf ' %10s |' "${@:2}"
    echo
}

# Prints lines of tab-separated cells as rows.
rows() {
    local cells
    while IFS=$'\t' read -ra cells; do row "${cells[@]}"; done
}

tenths() { awk '{ printf "%.1f\n", $1 }'; }

# measure_workloads LABEL TITLE [SETTING=VALUE...]: "pg_margin bench" on every workload together.
measure_workloads() {
    local folder columns reports=() passes=${PASSES:-50}
    find_workloads
    restart
    for folder in "${folders[@]}"; do
        use_folder "$folder"
        start_afresh "${@:3}"
        reports+=("$results/$name-$1.json")
        pg_margin bench --passes "$passes" --checkpoint $((passes < 5 ? passes : 5)) --json \
            "$folder/queries.sql" >"${reports[-1]}"
    done
    mapfile -t columns < <(jq -r '"\(.checkpoints[].passes) passes"' "${reports[0]}")
    table "Workloads, $2" '' Stock "${columns[@]}"
    summarize_reports regret "${reports[@]}"
    table "Resolve over stock while it learns, $2; slow is over 2x + 5 ms" '' All "${folders[@]##*/}"
    summarize_reports slowdowns "${reports[@]}"
    table "Planning and learning, $2" '' Value
    summarize_reports overhead "${reports[@]}"
}

summarize_reports() { jq -rs -L test/bench "include \"workloads\"; $1 | @tsv" "${@:2}" | rows; }
geometric_mean() { awk '{ sum += log($1) } END { printf "%.2fx\n", exp(sum / NR) }'; }
