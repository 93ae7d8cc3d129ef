// How long a plan may run before others are tried.
#pragma once

#include "border/rescue.h"

namespace margin {

struct Patience {
    double overrun_ms; // from here the run is a surprise, and rivals are searched for
    double known_ms;   // from here a plan that has lately rescued such calls is tried
    double search_ms;  // from here the class's shared search goes on
    double worth_ms;   // in which a rival must take under this
    double probe_ms;   // if not 0: the default plan is tried at once, for this long

    [[nodiscard]] double first_ms() const;
};

Patience patience_of(const MarginSettings &settings, const MarginOccasion &occasion,
                     const MarginMemory &memory, const MarginRunning &running);

// A verdict never overruns on the calls for which the default plan has become far better. So every
// fourth call gives that plan a moment, and rarer ones give it longer: 6% of the time in all.
double probe_ms(const MarginSettings &settings, const MarginClass &class_,
                const MarginVariant *variant, const MarginRunning &running);

// The time past which a run has overrun. variant is NULL for constants that have none.
double overrun_ms(const MarginRole &role, const MarginClass &class_, const MarginVariant *variant,
                  const MarginRunning &running);

// A plan cannot be paused while it has parallel workers. One that has lately overrun does without
// them, if there is reason to expect a rescue.
bool goes_without_workers(const MarginSettings &settings, const MarginMemory &memory,
                          const MarginSight &sight);

MarginRescueTerms rescue_terms(const MarginSettings &settings, const MarginCall &call,
                               const MarginMemory &memory, const MarginRunning &running);

} // namespace margin
