// A class's times over its life, in a fixed number of steps.
#pragma once

#include "border/events.h"

namespace margin {

void add_to_timeline(MarginTimeline &timeline, int64_t at, double ms);

} // namespace margin
