// The calls that read a plan. They allocate, so their exceptions stop here.
#include "border/plan.h"
#include "border/pins.h"

#include "core/api/or_else.h"
#include "core/plan/outline.h"
#include "core/plan/words.h"

#include <cstdio>

uint32_t margin_plan_shape(const MarginPlan *plan) {
    return margin::or_else(0U, [&] { return margin::shape_of(*plan); });
}

MarginOutline margin_plan_outline(const MarginPlan *plan) {
    return margin::or_else(MarginOutline{},
                           [&] { return margin::outline_of(margin::Plan(*plan)); });
}

int margin_first_stray(const MarginPlan *plan, const MarginOutline *outline) {
    return margin::or_else(0, [&] { return margin::first_stray(margin::Plan(*plan), *outline); });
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
