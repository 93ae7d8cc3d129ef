# An ordinary application under concurrent traffic with fresh constants, learning included.
#
# Each round has a seed of its own. It is sent once to warm the cache, and then in off, in the mode
# that is measured and in off again, in each of the six orders in turn. The second off is the control.

source test/bench/application.sh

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
compare advise advise simple 2
compare 'bad statements' resolve simple 2 "${bad_requests[@]/%/@1}"
compare 'every core busy' resolve simple $((4 * $(nproc)))
