# The first execution of each bad plan, on data that is in no cache and larger than shared_buffers.

cold_ms() {
    start_afresh shared_buffers="${SHARED_BUFFERS:-16MB}"
    drop_from_page_cache
    with "$1" time_repeatedly 1 "$statements"
}

find_cases
restart
table 'Cold cases (ms)' Case Stock Control Resolve Faster
gains=()
for folder in "${folders[@]}"; do
    use_folder "$folder"
    mapfile -t times < <(for mode in off off resolve; do cold_ms pg_margin.mode=$mode; done | tenths)
    gains+=("$(ratio "${times[0]}" "${times[2]}" %f)")
    row "$name" "${times[@]}" "$(ratio "${gains[-1]}" 1)"
done
row 'Geometric mean' '' '' '' "$(printf '%s\n' "${gains[@]}" | geometric_mean)"
