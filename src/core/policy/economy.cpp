#include "core/policy/economy.h"

#include <algorithm>
#include <limits>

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
// The search may take half as much again, which leaves half for noise and for outer statements.
constexpr double kShareOfSpareTime = 1.0 / 3;
constexpr double kDoomed = 0.9;
constexpr int64_t kLeastImpatientCalls = 100;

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

bool renewal_is_due(const MarginVariant &variant) {
    const int64_t wait = kFirstRenewalCalls << std::min(variant.renewals, 20U);
    return variant.calls - variant.checked_at_call >= wait &&
           variant.ms_since_check >= kRunsPerSpend * (variant.spent_ms + variant.search_ms);
}

} // namespace margin

double margin_allowance_left(const MarginAllowance *allowance, double share, double burst_ms,
                             int64_t now) {
    return share > 0 ? std::max(0.0, burst_ms - margin::owed_at(*allowance, share, now)) : 0;
}

void margin_allowance_spend(MarginAllowance *allowance, double share, double spent_ms,
                            int64_t now) {
    allowance->owed_ms = std::max(0.0, margin::owed_at(*allowance, share, now) + spent_ms);
    allowance->updated_at = now;
}

void margin_fit_budgets(MarginSettings *settings, const MarginMemory *memory, double time_left_ms) {
    using namespace margin;
    const MarginClass &class_ = memory->class_;
    double spare_ms = std::numeric_limits<double>::infinity();
    if (time_left_ms > 0) {
        const MarginVariant &variant = memory->variant;
        const double run_ms =
            variant.runs.calls > 0
                ? variant.runs.last_ms
                : class_.total_ms / std::max(1.0, static_cast<double>(class_.calls));
        // A statement that times out as it is has nothing to lose, and a race is its only hope.
        const bool doomed = run_ms >= kDoomed * time_left_ms;
        spare_ms = kShareOfSpareTime * std::max(0.0, time_left_ms - (doomed ? 0 : run_ms));
    }
    if (class_.impatient_calls > 0)
        spare_ms = std::min<double>(spare_ms, class_.patience_ms);
    settings->trial_budget_ms = std::min(settings->trial_budget_ms, spare_ms);
    settings->search_budget_ms = std::min(settings->search_budget_ms, spare_ms / 2);
}

void margin_record_canceled_check(MarginClass *class_, double elapsed_ms) {
    using namespace margin;
    class_->patience_ms = static_cast<float>(kShareOfSpareTime * elapsed_ms);
    class_->impatient_calls = static_cast<uint32_t>(
        std::min<int64_t>(kLeastImpatientCalls + 4 * class_->calls, UINT32_MAX));
}
