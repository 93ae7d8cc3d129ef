// What happens to a statement now. It keeps no state: the situation holds all that has been done.
#pragma once

#include "border/route.h"

namespace margin {

MarginMove route(const MarginSituation &situation);

MarginLapse lapse_of(const MarginPlanned &planned, const MarginOutline &pinned,
                     uint32_t user_forbidden);

void note_planned(MarginClass &class_, const MarginMove &move);

} // namespace margin
