// Merges a finished check into the stored class and variant, which may have moved on meanwhile.
#pragma once

#include "border/check.h"

namespace margin {

bool commit_check(MarginClass &class_, MarginVariant &variant, uint64_t variant_key,
                  const MarginCheckResult &result, int64_t now);

void commit_rescue(MarginClass &class_, const MarginCheckResult &result, double whole_ms,
                   bool is_own);

} // namespace margin
