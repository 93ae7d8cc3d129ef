# Whether our figures about ourselves are true, on the application with its two bad statements.
#
# The clients' clock is the witness for net_ms, and pg_stat_statements for stakes and cures. Every
# mode gets the same rounds.

source test/bench/application.sh

protocol=simple clients=2
mapfile -t scripts <"$APPLICATION/mix.txt"
scripts+=("${bad_requests[@]/%/@1}")

begin() { start_afresh shared_buffers=1GB fsync=off 'shared_preload_libraries=pg_stat_statements,pg_margin'; }

# send MODE... prints each mode's milliseconds, on one line.
send() {
    local round turn modes=("$@")
    for ((round = 1; round <= rounds; round++)); do
        send_round warm off "$round" >/dev/null
        for ((turn = 0; turn < $#; turn++)); do
            send_round $(((round + turn) % $#)) "${modes[(round + turn) % $#]}" "$round"
        done
    done | awk -v count=$# '$2 != "round" { ms[$1] += $3 / 1000 }
        END { for (i = 0; i < count; i++) printf "%.0f%s", ms[i], i + 1 < count ? " " : "\n" }'
}

# time_statements NAME MODE keeps each statement's time for one pass over the rounds in table NAME.
time_statements() {
    local round
    sql -c 'SELECT pg_stat_statements_reset()' >/dev/null
    for ((round = 1; round <= rounds; round++)); do send_round "$1" "$2" "$round"; done >/dev/null
    sql -c "CREATE TABLE bench.$1 AS SELECT queryid, sum(total_exec_time) AS ms FROM pg_stat_statements GROUP BY 1"
}

restart shared_buffers=1GB fsync=off
use_database application load_application
# Not every cure can be undone.
dropdb -f --if-exists --maintenance-db=postgres cured 2>/dev/null
createdb --maintenance-db=postgres -T application -S file_copy cured
export PGDATABASE=cured
begin
sql -c 'CREATE SCHEMA bench' -c 'CREATE EXTENSION pg_stat_statements SCHEMA bench' -c 'ALTER DATABASE cured SET search_path = public, bench'

read -r off resolved control < <(send off resolve off)
table "What resolve saved in $rounds rounds of 400 requests, in ms" '' Stock Clients Control net_ms Estimated
row Total "$off" $((off - resolved)) $((off - control)) \
    "$(sql -c 'SELECT round(net_ms) FROM pg_margin_status')" "$(sql -c 'SELECT round(sum(estimated_ms)) FROM pg_margin_savings')"
time_statements resolved resolve
time_statements stock off

begin
read -r off advised control < <(send off advise off)
until [[ $(sql -c 'SELECT queued FROM pg_margin_status') == 0 ]]; do sleep 0.2; done
table "advise, in ms; its callers took $advised, stock $off and its control $control" Statement Stake Gain
sql -F $'\t' -c "SELECT left(regexp_replace(query, '\s+', ' ', 'g'), 36), round(time_at_stake_ms), round(stock.ms - resolved.ms)
                 FROM pg_margin_violations LEFT JOIN stock USING (queryid) LEFT JOIN resolved USING (queryid)
                 ORDER BY time_at_stake_ms DESC LIMIT 6" | rows

table 'The first cures, applied on stock, in ms' Cure Promised Saved
sql -c 'CREATE TABLE bench.cures AS SELECT * FROM pg_margin_cures LIMIT 3'
sql -c 'SELECT cure FROM cures' | sql
time_statements cured off
sql -F $'\t' -c "SELECT left(cause || coalesce(' on ' || relation, ''), 36), round(saving_ms),
                        (SELECT round(sum(stock.ms - cured.ms)) FROM stock JOIN cured USING (queryid) WHERE queryid = ANY (queryids))
                 FROM cures" | rows

