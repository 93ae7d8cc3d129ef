// A rescued or lent call never runs its default plan to the end. What it saved is estimated from
// the few calls for which that plan is timed, and is revised when such a time comes in.
#pragma once

#include "border/savings.h"

namespace margin {

// ms: what the call took, or what it is known to have saved up to.
void note_untimed_call(MarginClass &class_, double ms);
// Whether the worker is now to time the default plan. If so, that is noted.
bool takes_turn_to_time_default(MarginClass &class_);

} // namespace margin
