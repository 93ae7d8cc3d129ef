// What searches and trials may take: of a class's time, of a call's, and of the server's.
#pragma once

#include "border/feedback.h"
#include "border/route.h"
#include "border/savings.h"
#include "core/race/candidate.h"

namespace margin {

// The one back-off. What was done in vain is done again once the statement has run this many times
// as long as that took.
constexpr double kRunsPerSpend = 100;
// A first race may cost up to this many times the statement's own run time.
constexpr double kCreditRuns = 30;
// A winner and the default plan each finish twice, and another is tried.
constexpr double kRunsToRace = 5;
// What seems settled is looked at again after this many calls.
constexpr int64_t kCallsToLookAgain = 64;
// Most winners are found with this much, and half of it pays for a search and a round of trials.
constexpr double kFullShareMs = 50;
// A run this long can pay for a search, even if it keeps to its estimate.
constexpr double kLongRunMs = 20;

// What learning_share has left the class: a share of its time and of its savings, less its
// spending.
double balance_ms(const MarginSettings &settings, const MarginClass &class_);
// What a race of these constants is still worth, if their default plan takes default_ms.
double credit_ms(const MarginSettings &settings, const MarginMemory &memory, double default_ms);
// The share of a run that the class's next race is expected to save.
double expected_gap(const MarginClass &class_);

// A role's balance is like a class's, with a far smaller share. It pays for what no single run has
// earned: a rescue that begins sooner or spends faster, and a worker that shares a core with
// callers.
double role_earnings_ms(const MarginSettings &settings, const MarginExecution &execution);
bool is_in_credit(const MarginRole &role);

// A run of the planner's plan, which usually takes default_ms, owes for the turns that others took
// in it and pays with its time and its savings. A band has a back-off beside its class's, as what
// wins for one size of tenant may lose for another.
void settle(MarginBackOff &back_off, const MarginSettings &settings,
            const MarginExecution &execution, double default_ms, bool awaits_worker);
// The runs that are left alone meanwhile: by searches, or by known plans too.
double undisturbed_ms(const MarginBackOff &back_off, bool by_known_plans);

// The most that one execution of this length spends, whatever its class has saved up.
double most_to_spend(const MarginSettings &settings, double run_ms);

// What a paused run of this length has earned for its rescue, and the length that earns this much.
double rescue_earnings_ms(double share, double run_ms);
struct Pace {
    // The further it is past this, the likelier a rival is to help: at twice as long its first
    // earnings double, and so on up to four times.
    double overrun_ms = kNever;
    bool is_sparing = false; // even then they come no faster than the later ones
};
double run_that_earns_ms(double share, double ms, const Pace &pace);

// The pages that a contest's rivals may bring into shared_buffers.
double most_reads(const MarginSettings &settings, double default_ms);

inline double spent_ms(const MarginCall &call) {
    return call.searched_ms + call.tried_ms;
}

// The planner's plan has timed out with these constants, so there is nothing to lose.
bool is_doomed(const MarginCall &call, const MarginMemory &memory);
// What the top-level statement may still spend in all; kNever without a timeout. It also knows of
// constants that are doomed, and of callers that cancel.
double spare_ms(const MarginCall &call, const MarginMemory &memory);
// What any call may spend in all under its timeout.
double share_of_timeout_ms(const MarginCall &call);
// For a call that has nothing to lose.
double most_spare_ms(const MarginCall &call);

} // namespace margin
