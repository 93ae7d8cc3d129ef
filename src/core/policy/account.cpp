#include "core/policy/account.h"

#include "border/records.h"
#include "border/rescue.h"

#include <algorithm>
#include <cmath>

namespace margin {
namespace {

// The share of its time that a class's first race is expected to save.
constexpr double kPriorGap = 0.3;
// The callers keep the rest.
constexpr double kShareOfSavings = 0.5;

// Past kFullShareMs a rescue gets this part of its share, so that a run of a second loses 15%.
constexpr double kLateShare = 0.4;
// At the default share, a run that is far behind then spends as long as it has run.
constexpr double kMostHaste = 4;

// For a role, neither one great saving nor one great loss decides for long.
constexpr double kMostCreditMs = 5000;
constexpr double kMostDebtMs = 750;

// We promise 5%, and a step ends a little after its time.
constexpr double kShareOfTimeout = 0.045;
// Of the time that is left, or that a caller has waited: a winner may have to run again.
constexpr double kShareOfTimeLeft = 1.0 / 3;

double owed_at(const MarginAllowance &allowance, double share, int64_t now) {
    const double passed_ms = static_cast<double>(std::max<int64_t>(0, now - allowance.updated_at));
    return std::max(0.0, allowance.owed_ms - share * passed_ms / 1000);
}

} // namespace

double balance_ms(const MarginSettings &settings, const MarginClass &class_) {
    const double savings = settings.learning_share > 0 ? kShareOfSavings * class_.saved_ms : 0;
    return settings.learning_share * class_.total_ms + savings - class_.learning_ms;
}

extern "C" void margin_record_learning(MarginClass *class_, double ms) {
    class_->learning_ms += ms;
}

double expected_gap(const MarginClass &class_) {
    return (class_.gap_sum + kPriorGap) / (class_.races + 1.0);
}

double credit_ms(const MarginSettings &settings, const MarginMemory &memory, double default_ms) {
    const MarginVariant &variant = memory.variant;
    // A long statement's race is spread over its executions, and must not slow many of them.
    const double first_ms =
        std::max(kFullShareMs / 2,
                 std::min(kCreditRuns * default_ms, 2 * (settings.trial_budget_ms + default_ms)));
    // A statement is expected to be called as often again as it has been.
    const bool steered = margin_is_verdict(variant.choice.state);
    const double call_ms = steered ? variant.choice.winner_ms : default_ms;
    return first_ms + static_cast<double>(variant.calls) * call_ms * expected_gap(memory.class_) -
           variant.spent_ms;
}

// Until its saving is known, a plan that was given up is taken to have been halfway.
double role_earnings_ms(const MarginSettings &settings, const MarginExecution &execution) {
    return settings.mode < MARGIN_ADVISE
               ? 0
               : execution.ms * (execution.was_rescued && execution.origin == MARGIN_PLANNER
                                     ? 1
                                     : 2 / kRunsPerSpend);
}

extern "C" double margin_role_earnings_ms(const MarginSavings *before, const MarginSavings *after) {
    const auto net = [](const MarginSavings &savings) {
        return kShareOfSavings * (savings.saved_ms - savings.lost_ms) - savings.spent_ms;
    };
    return net(*after) - net(*before);
}

extern "C" void margin_role_earn(MarginRole *role, double ms) {
    if (std::isfinite(ms))
        role->balance_ms = std::clamp(role->balance_ms + ms, -kMostDebtMs, kMostCreditMs);
}

bool is_in_credit(const MarginRole &role) {
    return role.balance_ms > -kFullShareMs;
}

// They leave half of even the smallest share for races.
void settle(MarginBackOff &back_off, const MarginSettings &settings,
            const MarginExecution &execution, double default_ms, bool awaits_worker) {
    const double share =
        awaits_worker ? 0 : std::min(1 / kRunsPerSpend, std::abs(settings.learning_share) / 2);
    const double saved_ms = default_ms - execution.ms - execution.answer_ms;
    const double owed_ms =
        back_off.owed_ms + execution.turns_ms - share * execution.ms -
        (execution.was_rescued ? kShareOfSavings * std::max(execution.ms, saved_ms) : 0);
    back_off.owed_ms = static_cast<float>(std::max<double>(
        owed_ms, execution.was_rescued ? -kFullShareMs : std::min(0.0F, back_off.owed_ms)));
    if (execution.turns_ms > 0 && !execution.was_outrun && !execution.was_rescued &&
        execution.timeout_ms == 0)
        back_off.run_ms = std::max(back_off.run_ms, static_cast<float>(execution.ms));
    back_off.run_ms = back_off.owed_ms > 0 ? back_off.run_ms : 0;
}

double undisturbed_ms(const MarginBackOff &back_off, bool by_known_plans) {
    return !by_known_plans || back_off.owed_ms > kFullShareMs ? back_off.run_ms : 0;
}

double most_to_spend(const MarginSettings &settings, double run_ms) {
    return settings.learning_share * run_ms + kGraceMs;
}

double rescue_earnings_ms(double share, double run_ms) {
    return std::min(share * run_ms, kLateShare * share * run_ms + kFullShareMs);
}

double run_that_earns_ms(double share, double ms, const Pace &pace) {
    if (ms <= 0)
        return 0;
    const double first_share = pace.is_sparing ? kLateShare * share / kMostHaste : share;
    const double first_ms =
        std::min(ms / first_share, std::max(ms / std::min(1.0, kMostHaste * first_share),
                                            std::sqrt(ms * pace.overrun_ms / first_share)));
    return std::max(first_ms, (ms - kFullShareMs) / (kLateShare * share));
}

// Half of it for each second of the run: a page that is in use outlives one sweep of the clock.
double most_reads(const MarginSettings &settings, double default_ms) {
    return settings.shared_pages > 0 ? settings.shared_pages / 2 * std::max(1.0, default_ms / 1000)
                                     : kNever;
}

bool is_doomed(const MarginCall &call, const MarginMemory &memory) {
    // A timeout is measured back from the clock, so two of one length differ a little.
    return call.timeout_ms > 0 && memory.variant.runs.timed_out_session == memory.session &&
           memory.variant.runs.timed_out_ms >= (1 - kShareOfTimeout) * call.timeout_ms;
}

double share_of_timeout_ms(const MarginCall &call) {
    return kShareOfTimeout * call.timeout_ms;
}

extern "C" double margin_spare_before_timeout_ms(const MarginCall *call) {
    if (call->timeout_ms == 0)
        return kNever;
    return std::max(0.0, std::min(share_of_timeout_ms(*call) - spent_ms(*call),
                                  kShareOfTimeLeft * call->time_left_ms));
}

double most_spare_ms(const MarginCall &call) {
    return (1 - kShareOfTimeLeft) * call.time_left_ms;
}

double spare_ms(const MarginCall &call, const MarginMemory &memory) {
    const MarginClass &class_ = memory.class_;
    if (is_doomed(call, memory))
        return most_spare_ms(call);
    return std::min(margin_spare_before_timeout_ms(&call),
                    class_.canceled_calls > 0
                        ? std::max(0.0, class_.canceled_spare_ms - spent_ms(call))
                        : kNever);
}

extern "C" void margin_record_canceled_check(MarginClass *class_, double elapsed_ms) {
    class_->canceled_spare_ms = static_cast<float>(kShareOfTimeLeft * elapsed_ms);
    class_->canceled_calls = static_cast<uint32_t>(
        std::min<double>(kRunsPerSpend + 4 * static_cast<double>(class_->calls), UINT32_MAX));
}

extern "C" double margin_allowance_left(const MarginAllowance *allowance, double share,
                                        double burst_ms, int64_t now) {
    return share > 0 ? std::max(0.0, burst_ms - owed_at(*allowance, share, now)) : 0;
}

extern "C" void margin_allowance_spend(MarginAllowance *allowance, double share, double spent_ms,
                                       int64_t now) {
    allowance->owed_ms = std::max(0.0, owed_at(*allowance, share, now) + spent_ms);
    allowance->updated_at = now;
}

} // namespace margin
