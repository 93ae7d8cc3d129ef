/* One connection at a time searches for a class in mid-run, and the others take its winner. */
#pragma once

#include "shim/store/filters.h"

/* Takes or renews the turn. It lapses, so that a connection that is held up keeps nobody waiting.
 */
bool turns_take(const MarginClassKey *key, double for_ms);
void turns_end(void);
