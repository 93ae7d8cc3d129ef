/* Being ready for a rescue costs a few microseconds, which a very quick statement would feel. So a
 * connection drops its guard over one that has been quick for long, until there are new statistics.
 */
#pragma once

#include "shim/base/compat.h"

bool steady_holds(uint64 queryid);
void steady_note_run(uint64 queryid, double ms);
