/* What about a statement itself rules out a trial. */
#pragma once

#include "shim/base/compat.h"

/* The query has been rewritten, so it shows what views and policies bring in. Writes, row locks and
 * volatile results are no hazard: a trial leaves them out. */
MarginObstacle hazard_of(Query *query);
