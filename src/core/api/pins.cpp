#include "border/pins.h"

#include "core/api/or_else.h"
#include "core/memory/pins.h"
#include "core/plan/outline.h"
#include "core/plan/words.h"
#include "core/policy/schedule.h"

#include <cstdio>

void margin_fix_plan(MarginClass *class_, MarginVariant *variant, const MarginPinOrder *order,
                     int64_t now) {
    margin::fix_plan(*class_, *variant, *order, now);
}

void margin_note_pinned(MarginClass *class_, const MarginVariant *variant) {
    margin::note_pinned(*class_, *variant);
}

void margin_merge_lookup(MarginPinLookup *lookup, const MarginPinLookup *other) {
    margin::merge_lookup(*lookup, *other);
}

void margin_note_pin(MarginVariant *pinned, const MarginMove *move) {
    margin::note_pin(*pinned, *move);
}

bool margin_choice_is_in_use(const MarginSettings *settings, const MarginVariant *variant) {
    return margin::choice_applies(*settings, *variant);
}

bool margin_pin_harms(double pinned_ms, double planners_ms) {
    return margin::pin_harms(pinned_ms, planners_ms);
}

bool margin_pin_loses(double net_loss_ms, double total_ms) {
    return margin::pin_loses(net_loss_ms, total_ms);
}

bool margin_choose_frost(const MarginClass *class_, MarginFreezing *variants, size_t count) {
    return margin::choose_frost(*class_, variants, count);
}

bool margin_same_hint(const char *one, const char *other) {
    return margin::or_else(false, [&] { return margin::same_hint(one, other); });
}

void margin_stray_words(const MarginPlan *plan, const MarginOutline *outline,
                        const char *const *aliases, int alias_count, char *out, size_t capacity) {
    const std::string words = margin::or_else(std::string(), [&] {
        const margin::Plan made(*plan);
        const int stray = margin::first_stray(made, *outline);
        return stray < 0 ? ""
                         : "it fails at " +
                               margin::place(made.at(stray), {aliases, aliases + alias_count});
    });
    out[words.size() < capacity ? words.copy(out, capacity) : 0] = '\0';
}

size_t margin_plan_words(const MarginPlan *plan, const MarginPlan *planners,
                         const char *const *aliases, int alias_count, char *out, size_t capacity) {
    const std::string words = margin::or_else(std::string(), [&] {
        const margin::Aliases names(aliases, aliases + alias_count);
        return planners != nullptr
                   ? margin::difference(margin::Plan(*plan), margin::Plan(*planners), names)
                   : margin::hint(margin::Plan(*plan), names);
    });
    return static_cast<size_t>(std::snprintf(out, capacity, "%s", words.c_str()));
}
