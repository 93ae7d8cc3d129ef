// Plans whose trial could not be stopped, which a class remembers for all its constants.
#pragma once

#include "border/check.h"

namespace margin {

bool has_overrun(const MarginClass &class_, uint32_t shape);

bool trial_overran(double allowance_ms, double ms);
void record_overrun(MarginClass &class_, uint32_t shape);

} // namespace margin
