// When a plan is better off without JIT. Its own run shows that, so no trial is needed.
#pragma once

#include "border/feedback.h"

namespace margin {

// What compiling took in the band's latest run with JIT; 0 if there has been none.
double compile_ms(const MarginClass &class_, uint32_t band);

bool was_mostly_compiling(double compile_ms, double total_ms);
// That run, if it was of the plan which these constants get now, and compiling was most of it.
const MarginCompiled *compiled_in_vain(const MarginSettings &settings, const MarginMemory &memory,
                                       const MarginSight &planners);

} // namespace margin
