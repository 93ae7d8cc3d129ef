#include "core/policy/attention.h"

#include "border/feedback.h"
#include "border/rescue.h"
#include "core/policy/account.h"
#include "core/policy/schedule.h"

#include <algorithm>

namespace margin {
namespace {

// A few times what it costs to look at a call in full.
constexpr double kLeastGainMs = 0.25;
// So many quick ones include constants that come once in a hundred calls, nine times in ten.
constexpr int32_t kGuardedCalls = 2 * kUsualCalls;

// A run that outlasts its first pause pays for as many guards as it could have saved.
int32_t quick_calls_after(int32_t calls, int32_t most, double ms, bool was_rescued) {
    const auto guards_in = [](double run_ms) {
        return static_cast<int32_t>(2 * run_ms / kFixedMs);
    };
    if (ms >= kLongRunMs) // it may have more such calls, however rare
        return -kUsualCalls * guards_in(kLongRunMs);
    if (ms < MARGIN_FIRST_PAUSE_MS && !was_rescued)
        return std::min(calls + 1, most);
    return std::max(std::min(calls, -guards_in(kLongRunMs)),
                    calls - guards_in(was_rescued ? kLongRunMs : ms - MARGIN_FIRST_PAUSE_MS));
}

} // namespace

extern "C" [[gnu::hot]] bool margin_is_guarded(const MarginAttention *attention) {
    return attention->quick_calls < kGuardedCalls;
}

// A sample costs as much as dozens of ignored calls, so once there are many, fewer are taken.
extern "C" [[gnu::hot]] uint32_t margin_sample_one_in(const MarginAttention *attention) {
    return MARGIN_SAMPLE_ONE_IN *
           (attention->calls < MARGIN_SAMPLE_ONE_IN * MARGIN_SAMPLE_ONE_IN ? 1U : 8U);
}

extern "C" [[gnu::hot]] MarginWatch margin_watch(const MarginSettings *settings,
                                                 const MarginAttention *attention, bool is_awake) {
    if (margin_is_guarded(attention) || settings->forces_rescue)
        return MARGIN_GUARD;
    if (is_awake || settings->tells_each_call || !margin_seems_cheap(settings, attention))
        return MARGIN_TIME;
    // The turn shifts, so that it does not keep falling on one of several that alternate.
    const uint32_t one_in = margin_sample_one_in(attention);
    return (attention->calls - attention->calls / one_in) % one_in == 0 ? MARGIN_SAMPLE
                                                                        : MARGIN_IGNORE;
}

extern "C" [[gnu::hot]] bool margin_seems_cheap(const MarginSettings *settings,
                                                const MarginAttention *attention) {
    // Other constants have other costs.
    return (attention->most_cost > 0 || settings->min_cost < 0) &&
           margin_is_cheap(settings, kOverrun * attention->most_cost);
}

extern "C" [[gnu::hot]] void margin_attend_to_run(MarginAttention *attention, double ms,
                                                  bool was_rescued) {
    attention->calls++;
    attention->was_slow =
        was_rescued || ms >= kLongRunMs || (attention->was_slow && margin_is_guarded(attention));
    attention->wary_calls -= attention->wary_calls > 0 ? 1 : 0;
    attention->quick_calls =
        quick_calls_after(attention->quick_calls, kGuardedCalls, ms, was_rescued);
}

// It has not heard of the statistics that came before it, so its first call is wary.
extern "C" MarginAttention margin_first_attention(const MarginSettings *settings,
                                                  const MarginAttention *pool, uint32_t chance) {
    MarginAttention attention{};
    // Anywhere between two samples, or short connections would take none.
    attention.calls = chance % (MARGIN_SAMPLE_ONE_IN + 1);
    if (pool->calls >= kUsualCalls / 10 && margin_seems_cheap(settings, pool) &&
        !settings->tells_each_call) {
        attention.most_cost = pool->most_cost;
        attention.wary_calls = 1;
    }
    return attention;
}

// A connection may serve one tenant, so the pool needs more quick calls than one contributes.
extern "C" void margin_attend_together(MarginAttention *attention, MarginAttention *pool, double ms,
                                       bool was_rescued) {
    pool->calls++;
    pool->quick_calls =
        quick_calls_after(pool->quick_calls, kGuardedCalls + kUsualCalls, ms, was_rescued);
    pool->most_cost = std::max(pool->most_cost, attention->most_cost);
    if (!attention->was_slow)
        attention->quick_calls = std::max(attention->quick_calls, pool->quick_calls - kUsualCalls);
}

extern "C" void margin_attend_to_statistics(MarginAttention *attention) {
    attention->quick_calls = std::min(attention->quick_calls, 0);
    attention->wary_calls = kUsualCalls;
}

extern "C" [[gnu::hot]] bool margin_is_cheap(const MarginSettings *settings, double cost) {
    return settings->min_duration_ms != 0 && !is_costly(*settings, cost);
}

extern "C" bool margin_is_routine(const MarginSettings *settings,
                                  const MarginExecution *execution) {
    return execution->origin == MARGIN_PLANNER && execution->ending == MARGIN_FINISHED &&
           !execution->wants_sizes && execution->ms < MARGIN_FIRST_PAUSE_MS &&
           margin_is_cheap(settings, execution->cost);
}

extern "C" bool margin_class_sleeps(const MarginClass *class_) {
    return class_->calm_calls >= kUsualCalls;
}

// To find one set of constants, every call of the class must be looked at, so a choice has to be
// worth that. If constants that sleep come back and are slow, that wakes their class.
extern "C" bool margin_variant_sleeps(const MarginVariant *variant) {
    const MarginChoice &choice = variant->choice;
    const double worth_ms = choice.runs.calls > 0 ? kLeastGainMs : MARGIN_FIRST_PAUSE_MS;
    const bool is_measured = choice.grounds != MARGIN_RESCUED && choice.grounds != MARGIN_IMPORTED;
    const bool gains_little =
        is_measured && choice.winner_ms > 0 && choice.replaced_ms - choice.winner_ms < worth_ms;
    return (choice.state == MARGIN_NO_CHOICE || gains_little) && variant->wants_sizes == 0;
}

void watch_for_calm(const MarginSettings &settings, MarginClass &class_,
                    const MarginExecution &execution) {
    const bool was_uneventful = execution.origin == MARGIN_PLANNER &&
                                execution.ending == MARGIN_FINISHED && execution.turns_ms == 0;
    if (margin_is_routine(&settings, &execution))
        class_.calm_calls = std::min<uint32_t>(class_.calm_calls + 1, kUsualCalls);
    else if (was_uneventful && is_light(settings, class_))
        class_.calm_calls = std::min<uint32_t>(class_.calm_calls, kUsualCalls - 1);
    else if (execution.origin != MARGIN_OWN_CHOICE) // whose variant stays awake by itself
        class_.calm_calls = 0;
}

} // namespace margin
