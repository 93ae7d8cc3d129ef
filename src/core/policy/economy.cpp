#include "core/policy/economy.h"

#include <algorithm>

namespace margin {
namespace {

// Races on credit for a new class, each on other constants.
constexpr double kFirstCredits = 4;
constexpr double kLeastCreditMs = 25;
// A long statement's race is spread over its executions, and must not slow many of them on credit.
constexpr double kFullCreditMs = 4000;
constexpr double kRunsBeyondFullCredit = 2;
// Checking again costs at most one part in this many of the time that the statement runs.
constexpr double kRunsPerSpend = 100;
constexpr int64_t kFirstRenewalCalls = 64;
constexpr double kPriorGap = 0.3;
constexpr double kShareOfSavings = 0.5;
// No execution should take more than twice its own time and 5 ms, with a winner's own run.
constexpr double kShareOfOneRun = 0.6;
constexpr double kBeyondOneRunMs = 3;

double owed_at(const MarginAllowance &allowance, double share, int64_t now) {
    const double passed_ms = static_cast<double>(std::max<int64_t>(0, now - allowance.updated_at));
    return std::max(0.0, allowance.owed_ms - share * passed_ms / 1000);
}

} // namespace

bool has_credit(const MarginClass &class_) {
    return class_.races < kFirstCredits || class_.total_ms > kRunsPerSpend * class_.race_ms;
}

double expected_gap(const MarginClass &class_) {
    return (class_.gap_sum + kPriorGap) / (class_.races + 1);
}

double affordable_ms(const MarginMemory &memory, double default_ms) {
    const MarginVariant &variant = memory.variant;
    const bool on_credit = variant.raced != 0 ? variant.on_credit != 0 : has_credit(memory.class_);
    const double credit = on_credit ? std::clamp(kCreditRuns * default_ms, kLeastCreditMs,
                                                 kFullCreditMs + kRunsBeyondFullCredit * default_ms)
                                    : 0;
    // A statement is expected to be called as often again as it has been.
    const bool steered = margin_is_verdict(static_cast<MarginState>(variant.choice.state));
    const double call_ms = steered ? variant.choice.winner_ms : default_ms;
    const double saving =
        static_cast<double>(variant.calls) * call_ms * expected_gap(memory.class_);
    return credit + saving - variant.spent_ms;
}

double account_ms(const MarginSettings &settings, const MarginClass &class_) {
    const double savings = settings.learning_share > 0 ? kShareOfSavings * class_.saved_ms : 0;
    return settings.learning_share * class_.total_ms + savings - class_.learning_ms;
}

double most_to_spend(double run_ms) {
    return kShareOfOneRun * run_ms + kBeyondOneRunMs;
}

double run_to_spend(double ms) {
    return (ms - kBeyondOneRunMs) / kShareOfOneRun;
}

bool renewal_is_due(const MarginVariant &variant) {
    const int64_t wait = kFirstRenewalCalls << std::min(variant.renewals, 20U);
    return variant.calls - variant.checked_at_call >= wait &&
           variant.ms_since_check >= kRunsPerSpend * (variant.spent_ms + variant.search_ms);
}

double allowance_left(const MarginAllowance &allowance, double share, double burst_ms,
                      int64_t now) {
    return share > 0 ? std::max(0.0, burst_ms - owed_at(allowance, share, now)) : 0;
}

void allowance_spend(MarginAllowance &allowance, double share, double spent_ms, int64_t now) {
    allowance.owed_ms = std::max(0.0, owed_at(allowance, share, now) + spent_ms);
    allowance.updated_at = now;
}

} // namespace margin
