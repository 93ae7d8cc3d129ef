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

} // namespace

extern "C" [[gnu::hot]] MarginWatch margin_watch(const MarginSettings *settings,
                                                 const MarginAttention *attention, bool is_awake) {
    if (attention->quick_calls < MARGIN_CALLS_UNTIL_UNGUARDED || settings->forces_rescue)
        return MARGIN_GUARD;
    if (is_awake || settings->tells_each_call || !margin_seems_cheap(settings, attention))
        return MARGIN_TIME;
    // The turn shifts, so that it does not keep falling on one of several that alternate.
    const uint32_t turn = attention->calls + attention->calls / MARGIN_SAMPLE_ONE_IN;
    return turn % MARGIN_SAMPLE_ONE_IN == 0 ? MARGIN_SAMPLE : MARGIN_IGNORE;
}

extern "C" [[gnu::hot]] bool margin_seems_cheap(const MarginSettings *settings,
                                                const MarginAttention *attention) {
    // Other constants have other costs.
    return (attention->most_cost > 0 || settings->min_cost < 0) &&
           margin_is_cheap(settings, kOverrun * attention->most_cost);
}

// A run that outlasts its first pause pays for more guarded calls the longer it is.
extern "C" [[gnu::hot]] int32_t margin_count_quick_calls(int32_t calls, double ms,
                                                         bool was_rescued) {
    if (ms >= kLongRunMs) // it may have more such calls, however rare
        return MARGIN_CALLS_UNTIL_UNGUARDED - kUsualCalls * MARGIN_CALLS_UNTIL_UNGUARDED;
    if (ms < MARGIN_FIRST_PAUSE_MS && !was_rescued)
        return std::min(calls + 1, MARGIN_CALLS_UNTIL_UNGUARDED);
    const double share = was_rescued ? 1 : (ms - MARGIN_FIRST_PAUSE_MS) / kLongRunMs;
    return std::max(std::min(calls, 0),
                    calls - static_cast<int32_t>(share * MARGIN_CALLS_UNTIL_UNGUARDED));
}

extern "C" [[gnu::hot]] void margin_attend_to_run(MarginAttention *attention, double ms,
                                                  bool was_rescued) {
    int32_t &calls = attention->quick_calls;
    attention->calls++;
    attention->was_slow = was_rescued || ms >= kLongRunMs ||
                          (attention->was_slow && calls < MARGIN_CALLS_UNTIL_UNGUARDED);
    attention->wary_calls -= attention->wary_calls > 0 ? 1 : 0;
    calls = margin_count_quick_calls(calls, ms, was_rescued);
}

// This one may serve other constants, so it still looks for itself.
extern "C" void margin_attend_to_others(MarginAttention *attention, int32_t their_quick_calls) {
    if (!attention->was_slow && their_quick_calls == MARGIN_CALLS_UNTIL_UNGUARDED)
        attention->quick_calls =
            std::max(attention->quick_calls, MARGIN_CALLS_UNTIL_UNGUARDED - kUsualCalls / 10);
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
