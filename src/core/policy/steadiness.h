// When a statement has been quick for so long that it is not worth guarding.
#pragma once

#include "border/rescue.h"

namespace margin {

bool is_steady(const MarginSteadiness &steadiness);
void note_steadiness(MarginSteadiness &steadiness, double ms, bool has_new_statistics);

} // namespace margin
