// What may be done for one call of a statement, by whom, and how long it may take.
#pragma once

#include "border/route.h"

namespace margin {

// Two calls of a class, of which one takes this many times as long, may well need two plans.
constexpr double kFarApart = 8;

// A search that could not plan this many rivals is not begun.
constexpr double kFewestPlannings = 3;

struct Budget {
    MarginSettings settings; // with the budgets that are left
    MarginOccasion occasion;
    double spare_ms; // before a timeout, for what is done in the session; 0 if there is none
    bool by_worker;
    bool awaits_worker;
    bool has_time;   // enough is left for a check to be begun
    bool has_earned; // and the class can pay for one
};

// stock: the planner's plan, if it has been made.
Budget budget_of(const MarginSettings &settings, const MarginCall &call, const MarginMemory &memory,
                 const MarginPlanned &stock = {}, bool worker_has_refused = false);

} // namespace margin
