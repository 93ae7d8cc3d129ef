# Combines an array of reports from "pg_margin bench --json", all with the same passes, into table rows.

def rounded($places): pow(10; $places) as $scale | . * $scale | round / $scale;
def times: "\(rounded(3))x";
def total(field): map(field) | add;
def share(field): "\(total(field)) (\(100 * total(field) / total(.statements) | rounded(1))%)";

def regret:
    [map(.stock)] + (map([.checkpoints[].resolve]) | transpose)
    | ["Statements", (.[] | total(.statements))],
      ["Regret at most 1.3", (.[] | share(.regret_at_most_1_3))],
      ["Regret 2 or more", (.[] | share(.regret_2_or_more))],
      ["Regret 8 or more", (.[] | share(.regret_8_or_more))],
      ["Worst regret", (.[] | map(.worst_regret) | max | rounded(1))],
      ["Total ms", (.[] | total(.total_ms) | round)],
      ["Total time over the fastest plans'", (.[] | total(.total_ms) / total(.fastest_total_ms) | times)],
      ["Over 1.3x slower than stock (+1 ms)", (.[] | total(.slower_than_stock))];

def running_total($passes): total(.passes[:$passes][].resolve_ms) / total(.passes[:$passes][].stock_ms);
def of_executions($count; $executions): "\($count) (\(100 * $count / $executions | rounded(1))%)";

def slow_within($passes):
    of_executions(total(.passes[:$passes][].slow_executions); total(.executions / (.passes | length)) * $passes);

# A column for all workloads together, then one for each. The worst of all is the worst of any one.
def slowdowns:
    [.[0].checkpoints[].passes] as $checkpoints
    | map(.learning)
    | [., (.[] | [.])]
    | ($checkpoints[] as $passes | ["Running total after \($passes) passes", (.[] | running_total($passes) | times)]),
      ["Worst running total", (.[] | map(.worst_running_total) | max | times)],
      ["Worst execution", (.[] | map(.worst_execution.over_stock) | max | "\(rounded(1))x")],
      ($checkpoints[] as $passes | ["Slow executions in \($passes) passes", (.[] | slow_within($passes))]),
      ["Slow executions of stock itself", (.[] | of_executions(total(.slow_stock_executions); total(.executions)))];

# Resolve's time less stock's in each pass. Beyond the passes that ran, each saves the same.
def extra_ms($pass):
    total(.learning | (.passes[$pass] | values | .resolve_ms - .stock_ms) // -.saving_per_pass_ms);

def repaid_after:
    . as $reports
    | [foreach range(1000) as $pass (0; . + ($reports | extra_ms($pass)))]
    | (map(. > 0) | indices(true) | last // -1) + 2
    | if . > 1000 then "never" else . end;

def last_busy_pass: .learning.passes | map(.checks + .trials > 0) | (indices(true) | last // -1) + 1;

def overhead:
    map(.statements[].planning) as $planning
    | ["Planning time, observe over stock", ($planning | total(.observe_ms) / total(.stock_ms) | times)],
      ["Planning time, resolve over stock", ($planning | total(.resolve_ms) / total(.stock_ms) | times)],
      ["First 5 passes, stock ms", (total(.learning.passes[:5][].stock_ms) | round)],
      ["First 5 passes, resolve ms", (total(.learning.passes[:5][].resolve_ms) | round)],
      ["Last pass with a check or trial", (map(last_busy_pass) | max)],
      ["Searches and trials in all, ms", (total(.learning.spent_ms) | round)],
      ["Saved per pass at the end, ms", (total(.learning.saving_per_pass_ms) | round)],
      ["Repaid after passes", repaid_after],
      ["Statements that failed or were skipped", total(.omitted | length)];
