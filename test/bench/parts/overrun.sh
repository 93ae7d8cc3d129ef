# How far the trials of one statement run past trial_budget. The promise is 10% + 5 ms.
# They run in the session, as the worker has a budget of its own.

# Prints the milliseconds of trials that each statement's first two executions caused.
trial_times() {
    awk '{ for (execution = 0; execution < 2; execution++) {
               print "SELECT trial_ms AS before FROM pg_margin_status \\gset"
               print "\\o /dev/null\n" $0 "\n\\o"
               print "SELECT trial_ms - :before FROM pg_margin_status;" } }' <<<"$statements" |
        with "$try_every_rival pg_margin.trial_runner=session pg_margin.trial_budget=${1}ms" sql -f -
}

find_cases
cases=("${folders[@]}")
find_workloads
restart
table 'Time in trials per execution' trial_budget Executions 'With trials' 'Longest ms' 'Over limit'
for budget in 5 20 100; do
    for folder in "${cases[@]}" "${folders[@]}"; do
        use_folder "$folder"
        start_afresh
        trial_times "$budget"
    done | awk -v budget="$budget" '
        { tried += ($1 > 0); over += ($1 > 1.1 * budget + 5); if ($1 > longest) longest = $1 }
        END { printf "%d ms\t%d\t%d\t%.1f\t%d\n", budget, NR, tried, longest, over }' | rows
done
