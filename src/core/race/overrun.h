// Plans whose trial could not be stopped, which a class remembers for all its constants.
#pragma once

#include "border/check.h"

namespace margin {

bool has_overrun(const MarginClass &class_, uint32_t shape);

} // namespace margin
