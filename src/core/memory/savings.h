// A rescued or lent call never runs its default plan to the end. What it saved is estimated from
// the few calls for which that plan is timed, and is revised when such a time comes in.
#pragma once

#include "border/savings.h"

namespace margin {

MarginSavings savings_of(const MarginClass &class_);
bool savings_are_lower_bound(const MarginClass &class_);

// ms: what the call took, or what it is known to have saved up to.
void note_untimed_call(MarginClass &class_, double ms);
void note_default_time(MarginClass &class_, double ms, bool finished);
// Whether the worker is now to time the default plan. If so, that is noted.
bool takes_turn_to_time_default(MarginClass &class_);

bool timing_is_paid_for(const MarginClass &class_);

double stake_of_bands_ms(const MarginClass &class_);
double cure_saving_ms(const MarginClass &class_, bool is_index);

void add_to_hour(MarginHour *hours, int64_t at, const MarginSavings &before,
                 const MarginSavings &after);
bool hour_is_recent(const MarginHour &hour, int64_t now);

} // namespace margin
