// What happens to a statement now. It keeps no state: the situation holds all that has been done.
#pragma once

#include "border/route.h"

namespace margin {

bool won_short_turn(const MarginChoice &choice);
MarginMove route(const MarginSituation &situation);

void note_planned(MarginClass &class_, const MarginMove &move);

} // namespace margin
