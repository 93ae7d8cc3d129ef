// How a pin's plan is made again, and why it sometimes cannot be.
#pragma once

#include "border/route.h"

namespace margin {

// For a situation that has a pin: the next planning, or the run.
MarginMove follow_pin(const MarginSituation &at);

} // namespace margin
