// Turns a check's candidates and evidence into findings, and into the plan to run from now on.
#pragma once

#include "border/check.h"
#include "core/race/field.h"
#include "core/race/ladder.h"

namespace margin {

struct Standing {
    const MarginCheckInput &input;
    const Field &field;
    const Contest &contest;
    Bounds bounds;
    MarginObstacle obstacle;         // what kept the race from its end
    std::optional<size_t> incumbent; // the plan that has been running, if it is not the planner's
    MarginRuns incumbent_runs;
    bool incumbent_is_trusted; // it ran about as its estimate said
    bool winner_awaits_proof;  // that it returns what the default plan does

    std::optional<size_t> uncompiled; // the running plan without JIT, where that was in vain
    MarginCompiled compiled;
};

void conclude(const Standing &standing, MarginCheckResult &result);

} // namespace margin
