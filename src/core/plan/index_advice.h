#pragma once

#include "border/index_advice.h"

#include <vector>

namespace margin {

// From runs of one statement's plans, the indexes worth their upkeep: one a table, best first.
std::vector<MarginMissingIndex> missing_indexes(const std::vector<MarginCountedRun> &runs);

} // namespace margin
