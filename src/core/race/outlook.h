// What a run has shown of how it will go on.
#pragma once

#include "border/check.h"

namespace margin {

MarginOutlook outlook_of(const MarginLoop &loop, double ran_ms);

} // namespace margin
