// How long a plan may run before others are tried.
#pragma once

#include "border/check.h"
#include "core/policy/account.h"

namespace margin {

struct Patience {
    double overrun_ms;  // from here the run has gone wrong, and rivals are searched for
    double known_ms;    // from here a plan that has lately rescued such calls is tried
    double probe_ms;    // if not 0: the default plan is tried at once, for this long
    bool must_give_way; // to the default plan, before the call's spare time is gone
    Pace pace{};
};

Patience patience_of(const MarginSettings &settings, const MarginCall &call,
                     const MarginMemory &memory, const MarginRunning &running);

bool outlasts_timeout(const MarginCall &call, const MarginClass &class_,
                      const MarginOutlook &outlook);
// The planner's plan has timed out with these constants, or shows that it is about to.
bool cannot_finish(const MarginCall &call, const MarginMemory &memory,
                   const MarginOutlook &outlook);

// Whether a plan that usually takes this long can run, and still be given up before a timeout.
bool can_be_risked(const MarginCall &call, const MarginClass &class_, double usual_ms);

// A verdict never overruns on the calls for which the default plan has become far better. So now
// and then that plan gets a moment, and half as often one twice as long: 5% of the time in all.
double probe_ms(const MarginSettings &settings, const MarginClass &class_,
                const MarginVariant *variant, const MarginRunning &running);

// The time past which a run has overrun. variant is NULL for constants that have none.
double overrun_ms(const MarginRole &role, const MarginClass &class_, const MarginVariant *variant,
                  const MarginRunning &running);

// What the plan of this record, which the move runs, may take before it gives way to the planner's.
double patience_for_rehearsal_ms(const MarginMemory &memory, const MarginVariant &record,
                                 const MarginMove &move);

// The planner's plan has taken this long, which is more than its cost and than any run that was
// searched in vain can explain.
bool has_gone_wrong(const MarginMemory &memory, double cost, double ms);

} // namespace margin
