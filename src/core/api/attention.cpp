#include "core/policy/attention.h"

[[gnu::hot]] MarginWatch margin_watch(const MarginSettings *settings,
                                      const MarginAttention *attention, bool is_awake) {
    return margin::watch_for(*settings, *attention, is_awake);
}

bool margin_seems_cheap(const MarginSettings *settings, const MarginAttention *attention) {
    return margin::seems_cheap(*settings, *attention);
}

[[gnu::hot]] void margin_attend_to_run(const MarginSettings *settings, MarginAttention *attention,
                                       double ms, bool was_ignored) {
    margin::attend_to_run(*settings, *attention, ms, was_ignored);
}

void margin_attend_to_others(MarginAttention *attention) {
    margin::attend_to_others(*attention);
}

void margin_attend_to_statistics(MarginAttention *attention) {
    margin::attend_to_statistics(*attention);
}

bool margin_is_cheap(const MarginSettings *settings, double cost) {
    return margin::is_cheap(*settings, cost);
}

bool margin_is_routine(const MarginSettings *settings, const MarginExecution *execution) {
    return margin::is_routine(*settings, *execution);
}

bool margin_class_sleeps(const MarginClass *class_) {
    return margin::sleeps(*class_);
}

bool margin_variant_sleeps(const MarginVariant *variant) {
    return margin::sleeps(*variant);
}
