# Throughput of pgbench without the library, with it, and with pg_stat_statements in its place.
#
# A machine's speed drifts by more than the library costs, even within a second. So the servers are
# all up at once, and their clients take turns of 10 ms. Each round starts them again on other copies
# of the data, as where their memory lands matters too. A second server without the library shows
# the noise that is left.

script=${script:---builtin=select-only} rounds=${ROUNDS:-12} turns=${turns:-100}
declare -A settings=([absent]=shared_preload_libraries= [control]=shared_preload_libraries=
    [statements]=shared_preload_libraries=pg_stat_statements [observe]=pg_margin.mode=observe [resolve]=$resolve)
servers=(absent control statements observe resolve)
declare -A ports tps

# Where the scheduler happens to put the processes changes throughput by far more than the library
# does. So the clients share the server's CPU, or have the next one.
server_cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
declare -A client_cpus=([apart]=$((server_cpu + 1)) [shared]=$server_cpu)
loads=({simple,prepared}\ {1,8}\ shared)
(($(nproc) == 1)) || loads=({simple,prepared}\ {1,8}\ apart "${loads[@]}")

# on_copy NUMBER COMMAND...
on_copy() { cluster=pgbench$1 PGPORT=$((5440 + $1)) "${@:2}"; }

start_servers() {
    local copy server protocol
    for copy in "${!servers[@]}"; do
        server=${servers[(copy + $1) % ${#servers[@]}]}
        on_copy "$copy" restart "${settings[$server]}"
        taskset -cp "$server_cpu" "$(head -n 1 "$sandbox/pgbench$copy/postmaster.pid")" >/dev/null
        ports[$server]=$((5440 + copy))
        # Even a statement that is in the store must cost nothing.
        for protocol in simple prepared; do
            with pg_margin.min_duration=0 pgbench -n "$script" -p "${ports[$server]}" -M $protocol -t 20 >/dev/null
        done
        pgbench -n "$script" -p "${ports[$server]}" -M prepared -c 8 -t 1500 >/dev/null
    done
}

# measure PROTOCOL CLIENTS CPUS adds a line to each server's tps.
measure() {
    local -A clients microseconds
    local server turn start
    for server in "${servers[@]}"; do
        taskset -c "${client_cpus[$3]}" pgbench -n "$script" -p "${ports[$server]}" -M "$1" -c "$2" -T 600 \
            >"$sandbox/$server.out" &
        clients[$server]=$!
        kill -STOP $!
    done
    for ((turn = 0; turn < turns; turn++)); do
        for server in "${servers[@]}"; do
            start=${EPOCHREALTIME/./}
            kill -CONT "${clients[$server]}"
            read -rt 0.01 -u "$silence" || true # a sleep that starts no process
            kill -STOP "${clients[$server]}"
            microseconds[$server]=$((${microseconds[$server]:-0} + ${EPOCHREALTIME/./} - start))
        done
    done
    kill -ALRM "${clients[@]}" # how pgbench learns that its time is up
    kill -CONT "${clients[@]}"
    for server in "${servers[@]}"; do
        wait "${clients[$server]}"
        tps[$server $*]+=$(awk -v time="${microseconds[$server]}" \
            '/actually processed/ { print $NF / time * 1e6 }' "$sandbox/$server.out")$'\n'
    done
}

# A server's throughput over the same round's without the library: the mean and its standard error.
relative() {
    paste <(echo -n "${tps[$1 $2]}") <(echo -n "${tps[absent $2]}") | awk '
        { sum += $1 / $2; squares += ($1 / $2) ^ 2 }
        END { printf "%.3fx ± %.3f", sum / NR, (NR > 1 ? sqrt((squares - sum ^ 2 / NR) / (NR - 1) / NR) : 0) }'
}

restart
use_database pgbench pgbench -i -q -s 5 2>/dev/null
stop_server
for copy in "${!servers[@]}"; do cp -a "$sandbox/data" "$sandbox/pgbench$copy"; done
mkfifo "$sandbox/silence"
exec {silence}<>"$sandbox/silence"

for ((round = 0; round < rounds; round++)); do
    start_servers "$round"
    # shellcheck disable=SC2086
    for load in "${loads[@]}"; do measure $load; done
done
for copy in "${!servers[@]}"; do on_copy "$copy" stop_server; done
rm -r "$sandbox"/{pgbench?,silence}

table "pgbench ${script##*[=/]}, $rounds rounds" 'Protocol, clients, CPUs' 'Absent tps' 'Absent again' pg_stat_statements Observe Resolve
for load in "${loads[@]}"; do
    row "$load" "$(echo -n "${tps[absent $load]}" | median | xargs printf %.0f)" \
        "$(relative control "$load")" "$(relative statements "$load")" \
        "$(relative observe "$load")" "$(relative resolve "$load")"
done
