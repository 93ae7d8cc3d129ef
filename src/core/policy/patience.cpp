#include "core/policy/patience.h"

#include "core/memory/bounds.h"
#include "core/memory/history.h"
#include "core/memory/known_plans.h"
#include "core/policy/economy.h"
#include "core/policy/terms.h"

#include <algorithm>
#include <limits>

namespace margin {
namespace {

constexpr double kOverrun = 3;
constexpr double kNever = std::numeric_limits<double>::infinity();
// Of the time until a timeout: the paused plan may need nearly all of it, unless it is doomed.
constexpr double kShareForStrangers = 0.1;
constexpr double kShareForKnownPlans = 0.35;
constexpr double kShareWhenDoomed = 0.8;
constexpr uint32_t kCancelsUntilDoomed = 3;
constexpr double kFarOverrun = 10;
constexpr double kRunsWithoutWorkers = 2;
constexpr double kWorthWorkers = 8;
// A rival that is this much faster is no loss even to the calls that it has to rescue.
constexpr double kWorthSharing = 2.5;
constexpr int64_t kCallsBeforeSharing = 3;
constexpr double kPlanningsInStretch = 3;
constexpr double kUsualSlack = 1.3;
constexpr double kWorthProbing = 1.3;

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
    return band != nullptr
               ? Record{band->slowest_winner_ms, band->usual_default_ms, band->calls + 1}
               : Record{};
}

// What was futile says nothing about a plan that the planner has only just moved to.
double futile_ms(const MarginClass &class_, const MarginRunning &running) {
    const bool has_never_finished = running.shape != 0 &&
                                    usual_ms(class_.known, running.shape) == 0 &&
                                    !is_news(class_.known, {{}, running.shape, 0, {}});
    return running.origin != MARGIN_PLANNER || has_never_finished ? 0 : class_.futile_ms;
}

double known_ms(const MarginMemory &memory, const MarginRunning &running) {
    double least = kNever;
    for (const MarginKnownPlan &plan : memory.class_.known.plans)
        if (plan.score > 0 && plan.outline.shape != running.shape)
            least = std::min(least, turn_ms(plan));
    // A plan that is paused just short of its end would lose every time, to one that is no better.
    const double own_ms = usual_ms(memory.class_.known, running.shape);
    return own_ms < kWorthSharing * least ? std::max(least, kUsualSlack * own_ms) : least;
}

// Constants that come back are scouted by themselves. Others take a common search a step further.
double search_ms(const MarginSettings &settings, const MarginMemory &memory,
                 const MarginRunning &running) {
    const MarginClass &class_ = memory.class_;
    const bool has_begun = class_.search.shape == running.shape;
    const double needed_ms = has_begun ? class_.search.needed_ms : class_.planning_ms;
    const double stretch_ms = needed_ms + kPlanningsInStretch * class_.planning_ms;
    const bool is_due =
        memory.variant.runs.calls == 0 && class_.calls >= kCallsBeforeSharing && needed_ms > 0 &&
        !settings.trials_in_background &&
        usual_ms(class_.known, running.shape) >= kWorthSharing * class_.planning_ms &&
        settings.learning_share >= 0 && account_ms(settings, class_) >= stretch_ms;
    return is_due ? std::max<double>(MARGIN_FIRST_PAUSE_MS, run_to_spend(stretch_ms)) : kNever;
}

} // namespace

double Patience::first_ms() const {
    return probe_ms > 0 ? 0 : std::max(0.0, std::min({overrun_ms, known_ms, search_ms}));
}

double probe_ms(const MarginSettings &settings, const MarginClass &class_,
                const MarginVariant *variant, const MarginRunning &running) {
    if (running.origin == MARGIN_PLANNER)
        return 0;
    const Record record = steered_record(class_, variant, running);
    const double share = record.calls % 64 == 0   ? 0.8
                         : record.calls % 16 == 0 ? 0.4
                         : record.calls % 4 == 0  ? 0.15
                                                  : 0;
    const double ms = share * record.usual_ms;
    const bool pays =
        record.replaced_ms >= kWorthProbing * record.usual_ms && ms >= class_.planning_ms;
    return pays && (settings.learning_share < 0 || account_ms(settings, class_) >= ms) ? ms : 0;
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
        expected_ms = predicted_ms(role, running.cost);
    return std::max<double>(MARGIN_FIRST_PAUSE_MS, kOverrun * expected_ms);
}

Patience patience_of(const MarginSettings &settings, const MarginOccasion &occasion,
                     const MarginMemory &memory, const MarginRunning &running) {
    if (settings.forces_rescue)
        return {0, 0, kNever, kNever, 0};
    const double overrun =
        std::max(overrun_ms(memory.role, memory.class_, &memory.variant, running),
                 kOverrun * futile_ms(memory.class_, running));
    if (occasion.is_doomed) {
        const double soon = std::min(overrun, kShareForStrangers * occasion.purse_ms);
        return {soon, soon, soon, occasion.purse_ms, 0};
    }
    if (running.origin == MARGIN_PLANNER)
        return {overrun, known_ms(memory, running), search_ms(settings, memory, running),
                usual_ms(memory.class_.known, running.shape) / kWorthSharing, 0};
    return {overrun, kNever, kNever, kNever,
            probe_ms(settings, memory.class_, &memory.variant, running)};
}

bool goes_without_workers(const MarginSettings &settings, const MarginMemory &memory,
                          const MarginSight &sight) {
    const MarginClass &class_ = memory.class_;
    double slow_ms = class_.canceled_ms;
    double other_ms = kNever;
    bool has_rescuer = false;
    for (const MarginKnownPlan &plan : class_.known.plans) {
        if (plan.outline.shape == sight.shape) {
            slow_ms = std::max<double>(slow_ms, plan.ms);
        } else if (plan.ms > 0) {
            other_ms = std::min<double>(other_ms, plan.ms);
            has_rescuer |= plan.score > 0;
        }
    }
    const double overrun = slow_ms / predicted_ms(memory.role, sight.cost);
    const bool can_pay = settings.learning_share >= 0 &&
                         account_ms(settings, class_) >= kRunsWithoutWorkers * slow_ms;
    return class_.calls >= class_.keeps_workers_until && overrun > kOverrun &&
           (has_rescuer || class_.canceled_ms > 0 || slow_ms > kWorthWorkers * other_ms ||
            (overrun > kFarOverrun && can_pay));
}

MarginRescueTerms rescue_terms(const MarginSettings &settings, const MarginCall &call,
                               const MarginMemory &memory, const MarginRunning &running) {
    MarginSettings here = settings;
    here.trials_in_background = false;
    const Terms terms = terms_of(here, call, memory);
    MarginRescueTerms rescue{MARGIN_NO_HINDRANCE, 0, terms.settings, terms.occasion};
    MarginOccasion &occasion = rescue.occasion;
    rescue.settings.trials_in_background = settings.trials_in_background;
    occasion.is_frugal = occasion.scouts = false;
    occasion.purse_ms = kNever;
    if (const double left_ms = call.time_left_ms; left_ms > 0) {
        occasion.is_doomed = memory.class_.canceled_calls >= kCancelsUntilDoomed &&
                             memory.class_.canceled_ms >= kShareForStrangers * left_ms &&
                             running.origin == MARGIN_PLANNER;
        occasion.purse_ms = (occasion.is_doomed ? kShareWhenDoomed : kShareForStrangers) * left_ms;
        rescue.settings.trial_budget_ms =
            std::min(settings.trial_budget_ms - call.tried_ms,
                     std::max(occasion.purse_ms, kShareForKnownPlans * left_ms));
        rescue.settings.search_budget_ms =
            std::min(settings.search_budget_ms - call.searched_ms, kShareForStrangers * left_ms);
    }
    rescue.due_ms = patience_of(settings, occasion, memory, running).first_ms();

    if (memory.variant.choice.state == MARGIN_PINNED || memory.class_.pinned_variant != 0 ||
        call.lasting == MARGIN_HINTED || call.lasting == MARGIN_REJECTED_BY_USER ||
        call.lasting == MARGIN_GENERIC_PLAN)
        rescue.hindrance = MARGIN_PLAN_IS_FIXED;
    else if (terms.occasion.obstacle != MARGIN_NO_OBSTACLE || terms.by_worker)
        rescue.hindrance = MARGIN_UNSAFE_TO_TRY;
    else if (!terms.has_time && !occasion.is_doomed)
        rescue.hindrance = MARGIN_NONE_FINISHED;
    return rescue;
}

} // namespace margin
