#include "core/policy/schedule.h"

#include "core/memory/bands.h"
#include "core/memory/bounds.h"
#include "core/memory/clock.h"
#include "core/plan/hash.h"
#include "core/policy/account.h"

#include "border/feedback.h"
#include "border/pins.h"
#include "border/plan.h"
#include "border/rescue.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace margin {
namespace {

// What a class gets before it has earned anything, each for other constants. Searches that lead to
// no race get twice as many.
constexpr uint32_t kFirstRaces = 4;
constexpr uint32_t kFirstChecks = 2 * kFirstRaces;
// A job that has waited this long was lost with its worker.
constexpr int64_t kLongestWaitUs = us(10min);

uint64_t millionths(double value) {
    return static_cast<uint64_t>(std::llround(value * 1e6));
}

bool same_estimate(double cost, double other_cost) {
    return std::max(cost, other_cost) <= 2 * std::min(cost, other_cost) + 1;
}

bool has_run_long(const MarginSettings &settings, const MarginMemory &memory) {
    const MarginClass &class_ = memory.class_;
    if (settings.min_duration_ms <= 0)
        return settings.min_duration_ms == 0;
    return class_.ran_long != 0 || memory.variant.runs.last_ms >= settings.min_duration_ms ||
           mean_ms(class_) >= settings.min_duration_ms;
}

bool can_go_on(const MarginSettings &settings, const MarginMemory &memory,
               const MarginOccasion &occasion) {
    const MarginVariant &variant = memory.variant;
    const double spare_ms = occasion.spare_ms > 0 ? occasion.spare_ms - variant.search_ms : kNever;
    if (occasion.obstacle != MARGIN_NO_OBSTACLE || variant.calls < variant.rest_until_call ||
        std::min({settings.trial_budget_ms, occasion.allowance_ms, spare_ms}) < variant.needed_ms)
        return false;
    double default_ms = std::max(variant.runs.least_ms, variant.finding.default_ms);
    for (const MarginEvidence &evidence : variant.evidence) // the time that the check will go by
        if (evidence.shape == variant.sight.shape && evidence.finished > 0)
            default_ms = evidence.ms;
    // Each resumption pays for a search, so wait until a fair stretch of the race is affordable.
    const double stretch = variant.raced != 0 ? variant.spent_ms / 4 + 2 * variant.search_ms : 0;
    return credit_ms(settings, memory, default_ms) >=
           std::max<double>(variant.needed_ms, std::min(stretch, settings.trial_budget_ms));
}

// Its few races are for the calls that take a class's time.
bool is_among_quick_calls(const MarginMemory &memory, const MarginBand *band) {
    const MarginClass &class_ = memory.class_;
    const double ms = memory.variant.runs.calls > 0 ? memory.variant.runs.least_ms
                      : band != nullptr             ? band->usual_default_ms
                                                    : 0;
    return ms > 0 && 2 * ms * static_cast<double>(class_.calls) < class_.total_ms;
}

bool new_constants_are_due(const MarginSettings &settings, const MarginMemory &memory,
                           const MarginOccasion &occasion, const MarginSight *sight) {
    const MarginClass &class_ = memory.class_;
    const bool is_asked_for =
        settings.min_duration_ms == 0 || (sight != nullptr && is_costly(settings, sight->cost));
    if (!is_asked_for && !has_run_long(settings, memory))
        return false;
    const bool is_eager = is_asked_for || settings.tells_client;
    const bool may_race = occasion.obstacle == MARGIN_NO_OBSTACLE;
    const bool has_come_back = memory.variant.runs.calls > 0;
    const MarginBand *band = sight != nullptr ? find_band(class_, sight->band) : nullptr;
    if (may_race && !is_eager && memory.variant.runs.calls <= 1 &&
        is_among_quick_calls(memory, band))
        return false;
    if (class_.checks < (may_race || is_eager ? kFirstChecks : kFirstRaces / 2) &&
        (!may_race || class_.races < kFirstRaces))
        return true;
    // Constants are expected to come back as often again, and to gain as the class's others have.
    if (may_race && memory.variant.runs.calls > 1 &&
        memory.variant.runs.total_ms * expected_gap(class_) >=
            class_.search_ms * class_.checks / kFirstChecks +
                class_.race_ms / std::max(1U, class_.races))
        return true;

    const bool is_new_band = sight != nullptr && (band == nullptr || band->checks == 0);
    if (band != nullptr && may_race && band->wins > 0 && band->checks < kFirstRaces &&
        !band_lends(*band))
        return true;
    if (is_new_band && is_eager && class_.checks < kFirstChecks * MARGIN_BANDS)
        return true;
    const double spent_ms = class_.race_ms + class_.search_ms * static_cast<double>(class_.checks);
    // A check that cannot race saves nothing.
    return class_.total_ms + class_.saved_ms >=
               kRunsPerSpend * spent_ms * (may_race || is_eager ? 1 : kGrowth) &&
           (has_come_back || is_new_band || (band != nullptr && band->calls >= band->next_check));
}

bool bound_has_widened(const MarginSettings &settings, const MarginMemory &memory) {
    const MarginVariant &variant = memory.variant;
    if (!settings.learn_bound || (variant.next_reach == 0 && variant.next_io_reach == 0))
        return false;
    const Bounds bounds = learned_bounds(
        settings, memory.role, own_error(memory, variant.finding.cost, variant.finding.io_bytes));
    return (variant.next_reach > 0 && reach_of(bounds.cost) >= variant.next_reach) ||
           (variant.next_io_reach > 0 && reach_of(bounds.io) >= variant.next_io_reach);
}

bool variant_is_due(const MarginSettings &settings, const MarginMemory &memory,
                    const MarginOccasion &occasion, const MarginSight *sight) {
    const MarginVariant &variant = memory.variant;
    const uint32_t state = variant.choice.state;
    const bool may_renew = variant.renewals < kFirstChecks ||
                           variant.ms_since_check >= kRunsPerSpend * variant.search_ms;
    if (sight != nullptr && default_moved(variant, *sight))
        return may_renew;
    if (variant.finding.outcome == MARGIN_UNCHECKED)
        return !margin_is_verdict(state) || variant.stale != 0;
    if (variant.policy != policy_of(settings) && !margin_is_verdict(state))
        return true;
    const bool was_not_steered = variant.finding.obstacle == MARGIN_MODIFIES_DATA ||
                                 variant.finding.obstacle == MARGIN_LOCKS_ROWS;
    const bool awaits_race = state == MARGIN_PROPOSED &&
                             variant.choice.grounds != MARGIN_AWAITS_PIN &&
                             settings.mode == MARGIN_RESOLVE;
    if ((awaits_race || was_not_steered) && occasion.obstacle == MARGIN_NO_OBSTACLE)
        return true;
    if (variant.needed_ms > 0 && can_go_on(settings, memory, occasion))
        return true;
    if (may_renew && (variant.stale != 0 || variant.sizes_changed != 0))
        return true;
    // An open race takes in the wider bound when it goes on.
    const bool will_resume = variant.needed_ms > 0 && occasion.obstacle == MARGIN_NO_OBSTACLE;
    return renewal_is_due(variant) || (!will_resume && bound_has_widened(settings, memory));
}

} // namespace

uint32_t policy_of(const MarginSettings &settings) {
    // A preference is made in resolve only, so an outcome from observe does not do for it.
    const bool prefers = settings.fall_back_on_io || settings.eager_penalty > 0;
    uint64_t hash =
        mix(millionths(settings.error_bound), millionths(settings.io_error_bound) << 1U);
    hash = mix(hash, millionths(settings.eager_penalty));
    hash = mix(hash, millionths(settings.eager_min_rows));
    return shorten(mix(hash, (settings.learn_bound ? 1U : 0U) |
                                 (settings.fall_back_on_io ? 2U : 0U) |
                                 (prefers && settings.mode == MARGIN_RESOLVE ? 4U : 0U)));
}

[[gnu::hot]] bool is_costly(const MarginSettings &settings, double cost) {
    return settings.min_cost >= 0 && cost >= settings.min_cost;
}

extern "C" [[gnu::hot]] bool margin_ran_long(const MarginSettings *settings, double ms) {
    return settings->min_duration_ms >= 0 && ms >= settings->min_duration_ms;
}

bool renewal_is_due(const MarginVariant &variant) {
    const int64_t wait = kCallsToLookAgain << std::min(variant.renewals, 20U);
    return variant.calls - variant.checked_at_call >= wait &&
           variant.ms_since_check >= kRunsPerSpend * (variant.spent_ms + variant.search_ms);
}

bool is_queued(int64_t queued_at, int64_t now) {
    return queued_at != 0 && now - queued_at < kLongestWaitUs;
}

double mean_ms(const MarginClass &class_) {
    return class_.total_ms / std::max(1.0, static_cast<double>(class_.calls));
}

bool is_light(const MarginSettings &settings, const MarginClass &class_) {
    return (mean_ms(class_) < MARGIN_FIRST_PAUSE_MS ||
            !margin_ran_long(&settings, mean_ms(class_))) &&
           std::none_of(std::begin(class_.bands), std::end(class_.bands), band_lends);
}

bool is_unremarkable(const MarginSettings &settings, const MarginMemory &memory) {
    return !memory.has_variant && !has_run_long(settings, memory) &&
           is_light(settings, memory.class_);
}

bool choice_holds(const MarginVariant &variant, const MarginSight &steered) {
    const MarginChoice &choice = variant.choice;
    return steered.shape == choice.outline.shape && steered.schema == variant.sight.schema &&
           same_estimate(steered.cost, choice.outline.cost);
}

bool check_is_due(const MarginSettings &settings, const MarginMemory &memory,
                  const MarginOccasion &occasion, const MarginSight *sight) {
    return memory.has_variant ? variant_is_due(settings, memory, occasion, sight)
                              : new_constants_are_due(settings, memory, occasion, sight);
}

extern "C" uint32_t margin_band_of(const MarginSettings *settings, uint64_t planner_settings,
                                   uint32_t shape, double cost) {
    const auto octave = static_cast<uint64_t>(std::ilogb(std::max(1.0, cost)));
    return shorten(mix(mix(mix(planner_settings, policy_of(*settings)), shape), octave));
}

extern "C" bool margin_choice_is_in_use(const MarginSettings *settings,
                                        const MarginVariant *variant) {
    switch (variant->choice.state) {
    case MARGIN_PROBATION:
    case MARGIN_CONFIRMED:
    case MARGIN_HELD:
        return true;
    case MARGIN_PREFERRED:
        return variant->policy == policy_of(*settings);
    default:
        return false;
    }
}

bool default_moved(const MarginVariant &variant, const MarginSight &sight) {
    const MarginSight &known = variant.sight;
    return known.shape != 0 && (sight.shape != known.shape || sight.schema != known.schema ||
                                !same_estimate(sight.cost, known.cost));
}

} // namespace margin
