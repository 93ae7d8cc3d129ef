// What may be done for one call of a statement, and how long it may take.
#pragma once

#include "border/route.h"

namespace margin {

struct Terms {
    MarginSettings settings; // with the budgets that are left
    MarginOccasion occasion;
    double whole_search_ms;
    bool by_worker;
    bool has_time;          // enough is left for a check to be begun
    bool has_earned = true; // and the class can pay for one
};

// planning_ms: of the planning just done, for a class that has no figure of its own yet.
Terms terms_of(const MarginSettings &settings, const MarginCall &call, const MarginMemory &memory,
               double planning_ms = 0);

MarginOccasion occasion_of(const MarginSettings &settings, const MarginCall &call, bool by_worker);

void record_canceled_check(MarginClass &class_, double elapsed_ms);

} // namespace margin
