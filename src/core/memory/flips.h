// Tells a change of the planner's mind from constants that simply get different plans.
#pragma once

#include "border/events.h"

#include <optional>
#include <string_view>

namespace margin {

struct Flip {
    MarginStint from;
    MarginStint to;
    bool has_same_constants;
};

// For a run of the planner's plan. own is NULL for constants that have no variant, and sketch if
// the plan has none.
std::optional<Flip> watch_for_flip(MarginClassWatch &watch, MarginStint *own,
                                   const MarginExecution &execution, const MarginSketch *sketch);

// Empty if there is none.
std::string_view sketch_of(const MarginClassWatch &watch, uint32_t shape);

} // namespace margin
