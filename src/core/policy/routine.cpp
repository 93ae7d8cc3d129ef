// Hot statements under both thresholds, whose executions teach nothing and need only be counted.
#include "border/feedback.h"
#include "core/plan/hash.h"

#include <algorithm>

namespace margin {
namespace {

// Above this, recording an execution in full costs under half a percent of it.
constexpr double kLongestRoutineMs = 0.25;
constexpr int64_t kCallsUntilHot = 100;

size_t word_of(uint64_t variant_key) {
    return (variant_key >> 32U) % MARGIN_FILTER_WORDS;
}

uint64_t bits_of(uint64_t variant_key) {
    return bloom_bits(variant_key >> 48U);
}

bool is_under_thresholds(const MarginSettings &settings, double cost, double ms) {
    return !margin_ran_long(&settings, ms) && !margin_is_costly(&settings, cost);
}

} // namespace
} // namespace margin

void margin_filter_add(MarginKeyFilter *filter, uint64_t variant_key) {
    filter->words[margin::word_of(variant_key)] |= margin::bits_of(variant_key);
}

bool margin_filter_may_hold(const MarginKeyFilter *filter, uint64_t variant_key) {
    const uint64_t bits = margin::bits_of(variant_key);
    return (filter->words[margin::word_of(variant_key)] & bits) == bits;
}

void margin_filter_add_recent(MarginKeyFilter *filter, const MarginSettings *settings,
                              const MarginClass *class_) {
    for (const MarginRecent &recent : class_->recent)
        if (recent.variant != 0 && margin_ran_long(settings, recent.runs.last_ms))
            margin_filter_add(filter, recent.variant);
}

bool margin_is_routine(const MarginSettings *settings, const MarginExecution *execution) {
    return execution->origin == MARGIN_PLANNER && execution->ending == MARGIN_FINISHED &&
           execution->ms < margin::kLongestRoutineMs &&
           margin::is_under_thresholds(*settings, execution->cost, execution->ms);
}

bool margin_is_hot(const MarginClass *class_) {
    return class_->calls >= margin::kCallsUntilHot;
}

bool margin_is_at_rest(const MarginSettings *settings, const MarginMemory *memory,
                       const MarginOccasion *occasion) {
    if (!memory->has_variant)
        return memory->has_class && margin_is_quiet(settings, memory);
    const MarginVariant &variant = memory->variant;
    return memory->class_.pinned_variant == 0 && variant.choice.state == MARGIN_NO_CHOICE &&
           variant.wants_sizes == 0 &&
           margin::is_under_thresholds(*settings, variant.sight.cost, variant.runs.last_ms) &&
           !margin_check_is_due(settings, memory, occasion, nullptr);
}

void margin_record_routine(MarginClass *class_, MarginVariant *variant, uint32_t calls, double ms) {
    class_->calls += calls;
    class_->total_ms += ms;
    class_->impatient_calls -= std::min(class_->impatient_calls, calls);
    if (variant == nullptr)
        return;
    const double stake = margin_variant_stake_ms(variant);
    variant->calls += calls;
    variant->ms_since_check += ms;
    variant->runs.calls += calls;
    variant->runs.total_ms += ms;
    class_->stake_ms += margin_variant_stake_ms(variant) - stake;
}
