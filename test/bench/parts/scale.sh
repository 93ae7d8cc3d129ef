# A full store beside many connections: the memory that a view, a save and an eviction take, and how
# long the other connections' statements take meanwhile.

classes=${CLASSES:-50000}
connections=${CONNECTIONS:-200}
log=$sandbox/scale

# distinct_statements FIRST LAST: each selects the columns that its number's digits name.
distinct_statements() {
    seq "$1" "$2" | sed -E 's/./c&, /g; s/.*/SELECT &id FROM wide WHERE id < 9 AND c0 < 9;/'
}

kilobytes() { echo "SELECT substring(pg_read_file('/proc/self/status') FROM '$1:[^0-9]*([0-9]+)');"; }

# phase LABEL runs standard input in a new connection, and notes when, and by how much that grew.
phase() {
    local start=$EPOCHREALTIME sizes
    sizes=$({ kilobytes VmSize; echo '\o /dev/null'; cat; echo '\o'; kilobytes VmPeak; } | sql -f - | paste -s)
    printf '%s\t%s\t%s\t%s\n' "$1" "$start" "$EPOCHREALTIME" "$sizes" >>"$log.phases"
}

five_times() { printf '%s; SELECT pg_sleep(0.2);\n' "$1"{,,,,}; }

settings=("max_connections=$((connections + 20))" "pg_margin.max_classes=$classes" pg_margin.text_memory=256MB
    pg_margin.save_interval=1h pg_margin.mode=observe pg_margin.min_cost=0 pg_margin.learning_share=-1)
restart "${settings[@]}"
use_database scale sql -c "
    CREATE TABLE wide AS SELECT id$(printf ', id AS c%s' {0..9}) FROM generate_series(1, 1000) AS id;
    ALTER TABLE wide ADD PRIMARY KEY (id); CREATE INDEX ON wide (c0); ANALYZE wide"
start_afresh "${settings[@]}"
distinct_statements 1 $((classes - 1500)) | sql -o /dev/null -f -

# One call in twenty is of a new class, so that these connections also add to the store.
echo 'SELECT id FROM wide WHERE id < 9 AND c0 < 9' >"$log.known"
{
    printf '\\set %s random(0, 9)\n' a b c d e f
    echo 'SELECT c:a, c:b, c:c, c:d, c:e, c:f FROM wide WHERE id < 9 AND c0 < 9'
} >"$log.new"
pgbench -n -c "$connections" -R 500 -T 3600 -f "$log.known@19" -f "$log.new@1" \
    --log --log-prefix "$log.calls" >/dev/null &
others=$!
sleep 8
five_times 'SELECT count(*) FROM (SELECT generate_series(1, 10000000)) AS n' | phase 'Control: a busy connection'
five_times 'SELECT count(*) FROM pg_margin_violations' | phase 'Five views'
five_times 'SELECT pg_margin_sync()' | phase 'Five saves'
distinct_statements "$classes" $((classes * 13 / 10)) | phase 'Eviction: 30% new classes'
kill -ALRM "$others" # as at the end of its time
wait "$others"

read -r held variants evictions < <(sql -F ' ' -c 'SELECT classes, variants, evictions FROM pg_margin_status')
table "$held classes, $variants variants and $evictions evictions; $connections other connections" \
    '' Seconds 'Peak MB' 'Their calls' '99% ms' 'Longest ms'
while IFS=$'\t' read -r label start end size peak; do
    # A line has the microseconds since the call was due, its end, and how late it started.
    awk -v start="$start" -v end="$end" '{ ms = ($3 - $7) / 1000; at = $5 + $6 / 1e6 }
        at >= start && at - ms / 1000 <= end { print ms }' "$log".calls.* | sort -g |
        awk -v label="$label" -v start="$start" -v end="$end" -v kb=$((peak - size)) '{ ms[NR] = $1 } END {
            printf "%s\t%.1f\t%.1f\t%d\t%.1f\t%.1f\n", label, end - start, kb / 1024, NR, ms[int(NR * 0.99)], ms[NR] }'
done <"$log.phases" | rows
