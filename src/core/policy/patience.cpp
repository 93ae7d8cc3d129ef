#include "core/policy/patience.h"

#include "border/rescue.h"
#include "core/memory/bands.h"
#include "core/memory/bounds.h"
#include "core/memory/known_plans.h"
#include "core/race/contest.h"

#include <algorithm>

namespace margin {
namespace {

// What a client that streams is kept waiting for rows that are ready.
constexpr double kLongestHoldMs = 1000;

// What these calls have taken on the steered plan and on the default one, and how many there were.
struct Record {
    double usual_ms;
    double replaced_ms;
    int64_t calls;
};

Record steered_record(const MarginClass &class_, const MarginVariant *variant,
                      const MarginRunning &running) {
    if (running.origin == MARGIN_OWN_CHOICE && variant != nullptr) {
        const MarginChoice &choice = variant->choice;
        return {choice.runs.calls > 0 ? choice.runs.least_ms : choice.winner_ms, choice.replaced_ms,
                choice.runs.calls + 1};
    }
    const MarginBand *band = find_band(class_, running.band);
    return band != nullptr ? Record{band->usual_winner_ms, band->usual_default_ms, band->calls + 1}
                           : Record{};
}

// What was searched in vain says nothing about a plan that the planner has only just moved to.
double vain_ms(const MarginClass &class_, const MarginRunning &running) {
    return running.origin != MARGIN_PLANNER || has_never_finished(class_.known, running.shape)
               ? 0
               : class_.back_off.run_ms;
}

// One whose estimate is far longer need not show it first.
double long_run_ms(const MarginMemory &memory, const MarginRunning &running) {
    if (memory.variant.raced != 0 && memory.variant.needed_ms == 0)
        return kNever;
    return predicted_ms(memory.role, running.cost) >= kOverrun * kLongRunMs ? 0 : kLongRunMs;
}

double known_ms(const MarginMemory &memory, const MarginRunning &running) {
    const MarginKnownPlans &known = memory.class_.known;
    double least = kNever;
    for (const MarginKnownPlan &plan : known.plans) {
        if (is_former_default(known, plan, running.shape))
            return turn_ms(plan.ms);
        if (plan.score > 0 && plan.outline.shape != running.shape)
            least = std::min(least, turn_ms(plan.ms));
    }
    // A plan that is paused just short of its end would lose every time, to one that is no better.
    const MarginBand *band = find_band(memory.class_, running.band);
    const double own_ms = running.band != 0 && band != nullptr && band->usual_default_ms > 0
                              ? band->usual_default_ms
                              : usual_ms(known, running.shape);
    const double due_ms = is_far_faster(least, own_ms) ? least : std::max(least, turn_ms(own_ms));
    // Only the worker's timings show where the runs that were rescued would have ended.
    const MarginUntimed &untimed = memory.class_.untimed;
    const bool is_near_end =
        untimed.timings > 0 &&
        std::max(due_ms, running.ran_ms) + kClearLead * least > untimed.default_ms;
    return is_near_end ? std::max(due_ms, turn_ms(untimed.default_ms)) : due_ms;
}

// While its role is in debt, only a run that has gone wrong is searched, and a search in vain holds
// for all of its class.
Patience patience_for_default(const MarginSettings &settings, const MarginMemory &memory,
                              const MarginRunning &running, double overrun_ms) {
    const MarginOutlook &outlook = running.outlook;
    const MarginBand *band = find_band(memory.class_, running.band);
    const MarginBackOff own = band != nullptr ? band->back_off : MarginBackOff{};
    const bool has_credit = is_in_credit(memory.role) || settings.learning_share < 0;
    const double wrong_ms = overrun_ms - outlook.left_ms;
    const double search_ms = has_credit || outlook.blamed != 0
                                 ? std::min(wrong_ms, long_run_ms(memory, running))
                                 : wrong_ms;
    const double outlasted_ms = std::max(
        undisturbed_ms(own, false),
        has_credit && running.band != 0 && band != nullptr ? 0 : vain_ms(memory.class_, running));
    return {std::max(search_ms, kOverrun * outlasted_ms),
            std::max(known_ms(memory, running), kClearLead * undisturbed_ms(own, true)), 0, false,
            Pace{overrun_ms, !has_credit}};
}

} // namespace

double probe_ms(const MarginSettings &settings, const MarginClass &class_,
                const MarginVariant *variant, const MarginRunning &running) {
    if (running.origin == MARGIN_PLANNER)
        return 0;
    const Record record = steered_record(class_, variant, running);
    // The longest probe is the rarest, and is shorter than the run by a clear lead.
    const int64_t length = std::min(record.calls & -record.calls, kCallsToLookAgain);
    const double ms =
        record.usual_ms / kClearLead * static_cast<double>(length) / kCallsToLookAgain;
    const bool pays = record.replaced_ms >= kClearLead * record.usual_ms &&
                      ms >= 2 * class_.planning_ms && length > 2;
    return pays && (settings.learning_share < 0 || balance_ms(settings, class_) >= ms) ? ms : 0;
}

double overrun_ms(const MarginRole &role, const MarginClass &class_, const MarginVariant *variant,
                  const MarginRunning &running) {
    const bool steered = running.origin != MARGIN_PLANNER;
    const bool has_run =
        variant != nullptr && variant->runs.calls > 0 && variant->runs.rescued == 0 &&
        (variant->sight.shape == 0 || running.shape == 0 || variant->sight.shape == running.shape);
    double expected_ms = steered   ? steered_record(class_, variant, running).usual_ms
                         : has_run ? variant->runs.least_ms
                                   : 0;
    if (expected_ms == 0)
        expected_ms =
            predicted_ms(role, running.outlook.cost > 0 ? running.outlook.cost : running.cost);
    return std::max<double>(MARGIN_FIRST_PAUSE_MS, kOverrun * expected_ms);
}

double patience_for_rehearsal_ms(const MarginMemory &memory, const MarginVariant &record,
                                 const MarginMove &move) {
    return std::max<double>(
        record.choice.replaced_ms,
        overrun_ms(memory.role, memory.class_, &record,
                   {move.made_as, 0, move.planners.band, record.choice.outline.cost, 0, {}}));
}

// A wrong forecast would cost the call. So it is not believed of a plan that may be as good as its
// estimate, or of a class that owes for one which led to no rescue.
bool outlasts_timeout(const MarginCall &call, const MarginClass &class_,
                      const MarginOutlook &outlook) {
    return call.timeout_ms > 0 && outlook.belies_plan &&
           outlook.left_ms > kOverrun * call.timeout_ms &&
           class_.back_off.owed_ms <= call.timeout_ms / (kGrowth * kGrowth);
}

bool cannot_finish(const MarginCall &call, const MarginMemory &memory,
                   const MarginOutlook &outlook) {
    return is_doomed(call, memory) || outlasts_timeout(call, memory.class_, outlook);
}

bool can_be_risked(const MarginCall &call, const MarginClass &class_, double usual_ms) {
    return turn_ms(usual_ms) + 2 * class_.planning_ms <= margin_spare_before_timeout_ms(&call);
}

Patience patience_of(const MarginSettings &settings, const MarginCall &call,
                     const MarginMemory &memory, const MarginRunning &running) {
    if (settings.forces_rescue)
        return {0, 0, 0, false};
    const double overrun = overrun_ms(memory.role, memory.class_, &memory.variant, running);
    if (running.origin == MARGIN_PLANNER && cannot_finish(call, memory, running.outlook))
        return {0, 0, 0, false};
    if (running.origin == MARGIN_PLANNER)
        return patience_for_default(settings, memory, running, overrun);

    // A verdict that needs longer than can be spared has been measured for these very constants.
    MarginCall unspent = call;
    unspent.searched_ms = unspent.tried_ms = 0;
    unspent.time_left_ms = call.timeout_ms;
    // So has one that has just won, in the call's spare time.
    const MarginChoice &choice = memory.variant.choice;
    const double decided_ms_ago =
        static_cast<double>(call.now - choice.decided_at) / 1000 + call.elapsed_ms;
    const bool has_just_won = running.origin == MARGIN_OWN_CHOICE &&
                              choice.grounds == MARGIN_WON_TRIAL &&
                              decided_ms_ago <= call.timeout_ms - call.time_left_ms;
    const bool can_show_itself =
        running.origin == MARGIN_LENT_CHOICE ||
        can_be_risked(unspent, memory.class_,
                      steered_record(memory.class_, &memory.variant, running).usual_ms);
    return {overrun, overrun, probe_ms(settings, memory.class_, &memory.variant, running),
            call.timeout_ms > 0 && !is_doomed(call, memory) && can_show_itself && !has_just_won &&
                !was_default(memory.class_.known, running.shape)};
}

bool has_gone_wrong(const MarginMemory &memory, double cost, double ms) {
    return ms > std::max<double>(MARGIN_FIRST_PAUSE_MS,
                                 kOverrun * std::max<double>(predicted_ms(memory.role, cost),
                                                             memory.class_.back_off.run_ms));
}

// Rows that come faster keep their client busy, and leave a rival little to gain. But a chosen plan
// may find its first rows at once, and then crawl.
extern "C" bool margin_holds_rows(MarginOrigin origin, int rows, double ran_ms, double held_ms) {
    const bool come_fast =
        rows >= MARGIN_HELD_ROWS && ran_ms * MARGIN_HELD_ROWS < rows * kShortestAllowanceMs;
    return (!come_fast || origin != MARGIN_PLANNER) && held_ms < kLongestHoldMs;
}

extern "C" double margin_next_look_ms(double ran_ms) {
    return 1.125 * ran_ms + MARGIN_FIRST_PAUSE_MS * kOverrun;
}

} // namespace margin
