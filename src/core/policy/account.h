// What searches and trials may take: of a class's time, of a call's, and of the server's.
#pragma once

#include "border/route.h"
#include "core/race/candidate.h"

namespace margin {

// The one back-off. What was done in vain is done again once the statement has run this many times
// as long as that took.
constexpr double kRunsPerSpend = 100;
// A first race may cost up to this many times the statement's own run time.
constexpr double kCreditRuns = 30;
// What any call may lose, however short it is: enough for one small trial.
constexpr double kGraceMs = 3;
// What a step takes beside the work that is timed.
constexpr double kStepOverheadMs = 0.05;

// What learning_share has left the class: a share of its time and of its savings, less its
// spending.
double balance_ms(const MarginSettings &settings, const MarginClass &class_);
// What a race of these constants is still worth, if their default plan takes default_ms.
double credit_ms(const MarginSettings &settings, const MarginMemory &memory, double default_ms);
// The share of a run that the class's next race is expected to save, and what that comes to.
double expected_gap(const MarginClass &class_);
double expected_gain_ms(const MarginClass &class_);

// The most that one execution of this length spends, whatever its class has saved up.
double most_to_spend(const MarginSettings &settings, double run_ms);

// What a paused run of this length has earned for its rescue, and the length that earns this much.
double rescue_earnings_ms(double share, double run_ms);
double run_that_earns_ms(double share, double ms);

// The pages that a contest's rivals may bring into shared_buffers.
double most_reads(const MarginSettings &settings, double default_ms);

inline double spent_ms(const MarginCall &call) {
    return call.searched_ms + call.tried_ms;
}

// The planner's plan has timed out with these constants, so there is nothing to lose.
bool is_doomed(const MarginCall &call, const MarginMemory &memory);
// What the top-level statement may still spend in all; kNever without a timeout. The second also
// knows of constants that are doomed, and of callers that cancel.
double spare_before_timeout_ms(const MarginCall &call);
double spare_ms(const MarginCall &call, const MarginMemory &memory);
// For a call that has nothing to lose.
double most_spare_ms(const MarginCall &call);
void record_canceled_check(MarginClass &class_, double elapsed_ms);

double allowance_left(const MarginAllowance &allowance, double share, double burst_ms, int64_t now);
void allowance_spend(MarginAllowance &allowance, double share, double spent_ms, int64_t now);

bool cpus_are_busy(double running, int cpus);
bool job_gives_way(double busy_ms);
double rest_after_job_ms(double busy_ms, int cpus);

} // namespace margin
