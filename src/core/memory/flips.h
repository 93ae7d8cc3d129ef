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

// For a run of the planner's plan. own is NULL for constants that have no variant.
std::optional<Flip> watch_for_flip(MarginClassWatch &watch, MarginStint *own,
                                   const MarginExecution &execution);

// Does not take the place of the usual plan's, nor of the one that is spared.
void keep_sketch(MarginClassWatch &watch, const MarginSketch &sketch, uint32_t spared);
// Empty if there is none.
std::string_view sketch_of(const MarginClassWatch &watch, uint32_t shape);

} // namespace margin
