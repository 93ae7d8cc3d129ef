#pragma once

#include "core/race/candidate.h"
#include "core/race/contest.h"
#include "core/race/margin.h"

#include <optional>

namespace margin {

struct Decision {
    MarginOutcome outcome;
    std::optional<size_t> rival; // the one that decided the outcome
};

// The margin between a rival and the default plan, eager penalties included.
double margin_of(const Candidates &candidates, size_t rival);

// The rivals inside the bound, closest first. The default plan without JIT is no coin flip.
Indexes rivals_inside(const Candidates &candidates, double bound);

// Those of them that the tie-break on I/O bytes does not dismiss.
Indexes contenders(const Candidates &candidates, const Bounds &bounds);

Decision climb_ladder(const Candidates &candidates, const Bounds &bounds, const Contest &contest);

} // namespace margin
