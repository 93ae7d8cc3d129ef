# The first five executions of each bad plan in resolve mode.

# A first execution has cold catalog caches, so it is compared with stock's in a new connection.
measure() {
    local folder stock stock_first times cells first=() fifth=()
    table "Cases, $1 (ms)" Case 'Stock 1st' Stock 1st 2nd 3rd 4th 5th '1st faster' '5th faster'
    for folder in "${folders[@]}"; do
        use_folder "$folder"
        start_afresh
        stock=$(stock_ms "$statements")
        stock_first=$(with pg_margin.mode=off time_repeatedly 1 "$statements")
        times=$(with "$2" time_repeatedly 5 "$statements")
        first+=("$(ratio "$stock_first" "$(head -n 1 <<<"$times")" %f)")
        fifth+=("$(ratio "$stock" "$(tail -n 1 <<<"$times")" %f)")
        mapfile -t cells < <(printf '%s\n' "$stock_first" "$stock" "$times" | tenths)
        row "$name" "${cells[@]}" "$(ratio "${first[-1]}" 1)" "$(ratio "${fifth[-1]}" 1)"
    done
    row 'Geometric mean' '' '' '' '' '' '' '' \
        "$(printf '%s\n' "${first[@]}" | geometric_mean)" "$(printf '%s\n' "${fifth[@]}" | geometric_mean)"
}

find_cases
restart
measure 'with default settings' "$resolve"
if [[ ${EVERY_RIVAL:-0} != 0 ]]; then
    measure 'with min_cost = 0, both bounds at 1 and trial_budget = 10s' "$try_every_rival pg_margin.trial_budget=10s"
fi
