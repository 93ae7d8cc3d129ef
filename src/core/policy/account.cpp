#include "core/policy/account.h"

#include <algorithm>

namespace margin {
namespace {

// Even the shortest statement's race must get through a search and a round of trials.
constexpr double kLeastCreditMs = 25;
// The share of its time that a class's first race is expected to save.
constexpr double kPriorGap = 0.3;
// The callers keep the rest.
constexpr double kShareOfSavings = 0.5;

// Most winners are found with this much. A rescue that goes on gets half its share.
constexpr double kFullShareMs = 50;

// We promise 5%, and a step ends a little after its time.
constexpr double kShareOfTimeout = 0.045;
// Of the time that is left, or that a caller has waited: a winner may have to run again.
constexpr double kShareOfTimeLeft = 1.0 / 3;
// Long enough to pay for the search that a job begins with.
constexpr double kBusyJobMs = 250;

double owed_at(const MarginAllowance &allowance, double share, int64_t now) {
    const double passed_ms = static_cast<double>(std::max<int64_t>(0, now - allowance.updated_at));
    return std::max(0.0, allowance.owed_ms - share * passed_ms / 1000);
}

} // namespace

double balance_ms(const MarginSettings &settings, const MarginClass &class_) {
    const double savings = settings.learning_share > 0 ? kShareOfSavings * class_.saved_ms : 0;
    return settings.learning_share * class_.total_ms + savings - class_.learning_ms;
}

double expected_gap(const MarginClass &class_) {
    return (class_.gap_sum + kPriorGap) / (class_.races + 1.0);
}

double credit_ms(const MarginSettings &settings, const MarginMemory &memory, double default_ms) {
    const MarginVariant &variant = memory.variant;
    // A long statement's race is spread over its executions, and must not slow many of them.
    const double first_ms =
        std::max(kLeastCreditMs,
                 std::min(kCreditRuns * default_ms, 2 * (settings.trial_budget_ms + default_ms)));
    // A statement is expected to be called as often again as it has been.
    const bool steered = margin_is_verdict(static_cast<MarginState>(variant.choice.state));
    const double call_ms = steered ? variant.choice.winner_ms : default_ms;
    return first_ms + static_cast<double>(variant.calls) * call_ms * expected_gap(memory.class_) -
           variant.spent_ms;
}

double expected_gain_ms(const MarginClass &class_) {
    // The further a plan is from its estimate, the likelier it is the wrong one.
    const double gap = expected_gap(class_);
    return class_.total_ms * (1 - (1 - std::min(1.0, gap)) / std::max(1.0F, class_.error));
}

double most_to_spend(const MarginSettings &settings, double run_ms) {
    return settings.learning_share * run_ms + kGraceMs;
}

double rescue_earnings_ms(double share, double run_ms) {
    return std::min(share * run_ms, (share * run_ms + kFullShareMs) / 2);
}

double run_that_earns_ms(double share, double ms) {
    return ms > 0 ? std::max(ms, 2 * ms - kFullShareMs) / share : 0;
}

// Half of it for each second of the run: a page that is in use outlives one sweep of the clock.
double most_reads(const MarginSettings &settings, double default_ms) {
    return settings.shared_pages > 0 ? settings.shared_pages / 2 * std::max(1.0, default_ms / 1000)
                                     : kNever;
}

bool is_doomed(const MarginCall &call, const MarginMemory &memory) {
    // A timeout is measured back from the clock, so two of one length differ a little.
    return call.timeout_ms > 0 &&
           memory.variant.runs.timed_out_ms >= (1 - kShareOfTimeout) * call.timeout_ms;
}

double spare_before_timeout_ms(const MarginCall &call) {
    if (call.timeout_ms == 0)
        return kNever;
    return std::max(0.0, std::min(kShareOfTimeout * call.timeout_ms - spent_ms(call),
                                  kShareOfTimeLeft * call.time_left_ms));
}

double most_spare_ms(const MarginCall &call) {
    return (1 - kShareOfTimeLeft) * call.time_left_ms;
}

double spare_ms(const MarginCall &call, const MarginMemory &memory) {
    const MarginClass &class_ = memory.class_;
    if (is_doomed(call, memory))
        return most_spare_ms(call);
    return std::min(spare_before_timeout_ms(call),
                    class_.canceled_calls > 0
                        ? std::max(0.0, class_.canceled_spare_ms - spent_ms(call))
                        : kNever);
}

void record_canceled_check(MarginClass &class_, double elapsed_ms) {
    class_.canceled_spare_ms = static_cast<float>(kShareOfTimeLeft * elapsed_ms);
    class_.canceled_calls = static_cast<uint32_t>(
        std::min<double>(kRunsPerSpend + 4 * static_cast<double>(class_.calls), UINT32_MAX));
}

double allowance_left(const MarginAllowance &allowance, double share, double burst_ms,
                      int64_t now) {
    return share > 0 ? std::max(0.0, burst_ms - owed_at(allowance, share, now)) : 0;
}

void allowance_spend(MarginAllowance &allowance, double share, double spent_ms, int64_t now) {
    allowance.owed_ms = std::max(0.0, owed_at(allowance, share, now) + spent_ms);
    allowance.updated_at = now;
}

// Two CPUs are often one core, and other programs want their turn too. One connection that is
// always at work leaves room on two.
bool cpus_are_busy(double running, int cpus) {
    return running > (cpus + 0.2) / 2;
}

bool job_gives_way(double busy_ms) {
    return busy_ms >= kBusyJobMs;
}

// Half of the back-off's share of the machine. The other half is for what callers spend.
double rest_after_job_ms(double busy_ms, int cpus) {
    return 2 * kRunsPerSpend * busy_ms / cpus;
}

} // namespace margin
