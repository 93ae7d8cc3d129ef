/* How the planner is told to do without families of nodes, as sets of MarginFamily. Nothing else
 * sets an enable_* flag: PostgreSQL 19 reads them once, into a mask, and needs this file anew. */
#pragma once

#include "shim/base/compat.h"

uint32 families_forbidden(void);
/* These and no others, from now on and also in the middle of a planning. */
void families_forbid(uint32 forbidden);
